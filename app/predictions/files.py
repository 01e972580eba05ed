"""Predictions for a whole file."""

from app.datasets import service as datasets
from app.predictions.answers import as_predictions, warnings_of
from app.predictions.cache import load_in_pool
from app.predictions.explaining import checked_seconds
from app.predictions.json_text import write_json
from app.predictions.schemas import FileAnswer
from app.processes.orders import Context, Order, Receipt
from pnpe.data import ParsedTable
from pnpe.scoring.multi_target import side_by_side
from pnpe.scoring.options import NO_OPTIONS, PredictionOptions
from pnpe.scoring.output import output_columns, write_columns
from pnpe.tables.options import ReadOptions
from pnpe.tables.reading import read_file


class FileOrder(Order):
    model: str
    options: ReadOptions = ReadOptions()
    asked: PredictionOptions = NO_OPTIONS
    answer: FileAnswer
    standard_csv: bool = False
    dataset_id: str | None = None  # whose file is scored, in place of the input

    def run(self, context: Context) -> Receipt:
        """Writes all of the answer before any is sent, so that a fault in the last row is still an error."""
        loaded = load_in_pool(context.database, self.model)
        expected = loaded.model.expected
        if self.dataset_id is None:
            table = read_file(context.input, self.options, context.settings.limits, expected)
        else:
            table = datasets.read_to_score(context.database, self.dataset_id, expected)
        checked_seconds(loaded, self.asked, table.rows, context.settings)
        scored, answers = {}, {}
        for name, (model, asked) in loaded.model.members(self.asked).items():
            scored[name], answers[name] = model.answer_table(ParsedTable(table), asked, "The file")
        warnings = warnings_of(answers) + table.warnings
        receipt = Receipt(id=loaded.description.id, filename=f"predictions.{self.answer}", warnings=warnings)
        with context.output.open("wb") as output:
            if self.answer == "json":
                write_json(output, as_predictions(loaded, answers, warnings, table.form.spread))
            else:
                columns = {
                    name: (each, output_columns(each) | answers[name].columns())
                    for name, each in scored.items()
                }
                charset = write_columns(output, *side_by_side(columns), standard=self.standard_csv)
                receipt.media_type = f"text/csv; charset={charset}"
        loaded.tally.add(answers)
        receipt.counts = loaded.tally.take()
        return receipt
