"""Builds an ONNX graph an operator at a time."""

import json
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

_OPSETS = {"": 18, "ai.onnx.ml": 3}
_IR_VERSION = 8  # the oldest that has those, so that older runtimes load the file


class Graph:
    """Values are known by their names. An operand that is not a name becomes a constant."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)  # by the user's columns
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def input(self, name: str, kind: int, meaning: str, width: int = 1) -> None:
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["rows", width], meaning))

    def output(self, name: str, value: str, kind: int, *width: int) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name := self._unique(name)]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *width]))

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = self._unique(f"{operator}_{len(self._taken)}")
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def numbers(self, truths: str) -> str:
        return self("Cast", truths, to=TensorProto.DOUBLE)

    def total(self, values: str, axis: int, keep: bool = True) -> str:
        return self("ReduceSum", values, [axis], keepdims=int(keep))

    def scan(self, step: Callable[..., str], state: str, scanned: list[Any]) -> str:
        """The state after `step(body, state, *slices)` for each slice along the first axis, in float64."""
        body = self._subgraph(step, 1 + len(scanned))
        return self("Scan", state, *scanned, body=body, num_scan_inputs=len(scanned))

    def choose(self, condition: str, then: Callable[..., str], otherwise: np.ndarray) -> str:
        """`then(body)`, which is only computed if the condition holds."""
        constant = self._subgraph(lambda body: body("Identity", otherwise), 0)
        return self("If", condition, then_branch=self._subgraph(then, 0), else_branch=constant)

    def _subgraph(self, build: Callable[..., str], count: int) -> GraphProto:
        body = Graph(())
        body._taken = self._taken  # a body's names may not hide ours
        names = [self._unique(f"given_{len(self._taken)}") for _ in range(count)]
        *inputs, output = (
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, None)
            for name in [*names, build(body, *names)]
        )
        return helper.make_graph(body._nodes, "body", inputs, [output], body._constants)

    def to_bytes(self, notes: dict[str, object]) -> bytes:
        model = helper.make_model(
            helper.make_graph(self._nodes, "pnpe", self._inputs, self._outputs, self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="pnpe",
            producer_version=version("pnpe"),
        )
        helper.set_model_props(model, {name: json.dumps(value) for name, value in notes.items()})
        return model.SerializeToString()

    def _constant(self, value: Any) -> str:
        name = self._unique(f"constant_{len(self._taken)}")
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _unique(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name
