// A model of several targets, seen as one model for each.

/** Each target's own model, with its name as `target`. A model of one target is its only member. */
export function membersOf(model) {
  if (!model.targets) return [model];
  // What the service has added, as of an import or a promotion, is about every target.
  const theirs = [...new Set(Object.values(model.targets).flatMap(({ warnings }) => warnings))];
  const added = model.warnings.filter((text) => !theirs.some((own) => text.endsWith(own)));
  return targetsOf(model.request)
    .filter((target) => Object.hasOwn(model.targets, target)) // a list abridges them
    .map((target) => {
      const own = model.targets[target];
      const request = { ...model.request, ...own.request, name: model.name };
      return { ...model, ...own, request, target, warnings: [...own.warnings, ...added] };
    });
}

export const targetsOf = ({ target }) => [target ?? []].flat();

/** A member's part of an answer from /predict, in the shape that a model of one target gives. */
export function answerOf({ target }, answer) {
  if (target === undefined) return answer;
  const own = (rows) => (Object.hasOwn(rows[0], target) ? rows.map((row) => row[target]) : null);
  const fields = Object.entries(answer).filter(([name, rows]) => Array.isArray(rows) && name !== "warnings");
  const parts = fields.map(([name, rows]) => [name, own(rows)]);
  return { ...answer, ...Object.fromEntries(parts), classes: answer.classes[target] };
}

/** The member that the address names, or else the first. */
export function memberInView(model) {
  const [members, wanted] = [membersOf(model), new URLSearchParams(location.search).get("target")];
  return members.find(({ target }) => target === wanted) ?? members[0];
}
