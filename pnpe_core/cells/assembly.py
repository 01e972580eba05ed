"""Joins the cells' models into one, whose scores compare across cells."""

from dataclasses import replace

import numpy as np

from pnpe_core import pair_layout
from pnpe_core.arrays import Floats, Indices
from pnpe_core.cells.model import USUAL_SIGMOID, CellModel, Cells, lines_among, one_sided_scores, pairs_among
from pnpe_core.cells.partition import Partition
from pnpe_core.cells.routing import groups
from pnpe_core.cells.task import CellResult, HeldOut, objective_of
from pnpe_core.certificate import MERGING, RECORD, Certificate, CertificateTable, records
from pnpe_core.kernels.functions import Kernel
from pnpe_core.probabilities import CERTAIN, fit_sigmoid, present_pairs
from pnpe_core.settings import FitSettings, TrainingSet


def assemble(
    kernel: Kernel,
    rows: TrainingSet,
    settings: FitSettings,
    partition: Partition,
    sizes: Indices,
    results: list[CellResult],
) -> CellModel:
    """`results` come in order, for every cell but those with a single class."""
    classes = sizes.shape[1]
    pairs, total = max(classes * (classes - 1) // 2, 1), sum(len(each.model.support) for each in results)
    counts = np.zeros((len(sizes), classes), np.int64)
    for each in results:
        counts[each.number, sizes[each.number] > 0] = each.model.counts
    firsts = (np.cumsum(counts.T) - counts.T.ravel()).reshape(classes, -1).T  # by class, then by cell
    support, owners = np.empty(total, np.int64), np.empty(total, np.int64)
    certificate = _certificate(sizes, results, pairs, settings)
    coefficients = np.zeros((pairs if certificate.has_basis else max(classes - 1, 1), total))
    for number, model, *_ in results:
        own = counts[number]
        places = np.arange(own.sum()) + np.repeat(firsts[number] - np.cumsum(own) + own, own)
        support[places], owners[places] = partition.members[number][model.support], number
        present = sizes[number].nonzero()[0]
        if certificate.has_basis:  # then all the vectors have a line for each pair
            for numbers, run in pair_layout.groups(model.coefficients, model.counts):
                lines = pairs_among(present, classes)[numbers, None]
                coefficients[lines, places[run]] = model.coefficients[:, run]
        else:
            coefficients[lines_among(present, model.counts), places] = model.coefficients
    biases = np.concatenate([np.zeros(0), *(each.model.intercepts for each in results)])
    sigmoids = _sigmoids(sizes, results, pairs) if settings.calibrates else np.zeros((0, 2))
    return CellModel(
        kernel,
        np.empty((0, 0)) if kernel.is_pairwise else rows.X[support],
        support,
        counts.sum(axis=0),
        coefficients,
        np.zeros(pairs),
        certificate,
        sigmoids,
        _left_out(len(rows.targets), partition, sizes, results, sigmoids) if pairs == 1 else None,
        cells=Cells(partition.coordinates, partition.tree, owners, sizes, biases),
    )


def with_one_offset(model: CellModel) -> CellModel:
    """For novelty, where a cell's scores grow with its weight and its density.

    Each cell's model is multiplied so that a row that resembles none has one score everywhere. Like the
    division of a nu classifier by its margin, that moves no boundary.
    """
    offsets = -model.cells.biases
    if (offsets < 0).any() or not offsets.any():
        return model
    shared = float(np.median(offsets[offsets > 0]))
    factors = shared / np.where(offsets > 0, offsets, shared)
    return replace(
        model,
        coefficients=model.coefficients * factors[model.cells.owners],
        intercepts=np.array([-shared]),
        cells=model.cells._replace(biases=np.where(offsets > 0, 0.0, shared)),
    )


def _certificate(sizes: Indices, results: list[CellResult], pairs: int, settings: FitSettings) -> Certificate:
    """A pair of which a cell lacks a class has no loss there, and no vector: its objective is 0."""
    table = np.zeros(pairs, RECORD)
    table["converged"], table["proved"] = True, settings.certifies
    for number, model, *_ in results:
        own = pairs_among(sizes[number].nonzero()[0], sizes.shape[1])
        parts = records(model.certificate.problems or [model.certificate])
        for name in RECORD.names or ():
            table[name][own] = MERGING.get(name, np.add)(table[name][own], parts[name])
    whole = Certificate.of_all(CertificateTable(table, "cells", objective_of(results)))
    bases = sum(each.model.certificate.scope == "basis" for each in results)
    return replace(whole, cells=len(sizes), cells_with_bases=bases)


def _sigmoids(sizes: Indices, results: list[CellResult], pairs: int) -> Floats:
    """One for each pair, from the held-out scores of all the cells that have both its classes."""
    sigmoids = np.tile(CERTAIN, (pairs, 1))
    sigmoids[present_pairs(sizes.sum(axis=0) > 0)] = USUAL_SIGMOID
    parts = [
        held._replace(pairs=pairs_among(sizes[number].nonzero()[0], sizes.shape[1])[held.pairs])
        for number, _, held, *_ in results
        if held is not None
    ]
    if not parts:
        return sigmoids
    pooled = HeldOut(*map(np.concatenate, zip(*parts, strict=True)))
    numbers, owners = np.unique(pooled.pairs, return_inverse=True)
    for number, own in zip(numbers, groups(owners, len(numbers)), strict=False):
        if np.ptp(sides := pooled.sides[own]):
            sigmoids[number] = fit_sigmoid(pooled.scores[own], sides, pooled.frequencies[own])
    return sigmoids


def _left_out(
    height: int, partition: Partition, sizes: Indices, results: list[CellResult], sigmoids: Floats
) -> Floats | None:
    models = {each.number: each.model for each in results}
    if any(model.left_out is None and len(model.support) for model in models.values()):
        return None
    scores = np.zeros(height)
    for number, members in enumerate(partition.members):
        if (model := models.get(number)) is None:
            scores[members] = one_sided_scores(sizes[number], sigmoids)
        else:  # one row hardly moves a constant
            scores[members] = model.intercepts if model.left_out is None else model.left_out
    return scores
