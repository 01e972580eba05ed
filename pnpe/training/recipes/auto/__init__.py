"""The auto recipe, which learns the encoding, the kernel and the penalty. docs/recipe.md describes it."""
