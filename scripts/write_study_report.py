"""Put a study's verdict, figures and tables on one offline page."""

from eigenalign.data.parquet import load_tables
from eigenalign.data.store import load_json, save_text
from eigenalign.pipeline.job import progress, run
from eigenalign.report.study import study_page


def main(output: str, *, fit: list[str], verdict: list[str], title: str) -> None:
    progress("writing the report")
    (_, _, *tables), (summary, forecast) = fit, verdict
    save_text(output, study_page(title, load_json(summary), load_tables([*tables, forecast])))


run(main, globals())
