"""Finds the recipe that a resolved specification names."""

from pnpe.training.progress import Reporter
from pnpe.training.recipes.auto.novelty import NoveltyRecipe
from pnpe.training.recipes.auto.supervised import SupervisedRecipe
from pnpe.training.recipes.base import Recipe
from pnpe.training.recipes.plain import PlainRecipe
from pnpe.training.specification import Specification
from pnpe.training.tasks import Task


def make_recipe(task: Task, spec: Specification, reporter: Reporter) -> Recipe:
    if spec.recipe == "plain":
        return PlainRecipe(task, spec, reporter)
    return (NoveltyRecipe if task.name == "novelty" else SupervisedRecipe)(task, spec, reporter)
