from cyclopts import App

from ir_lm.cli.options.documents import ReadingOptions
from ir_lm.records import Document


def test_flags_reach_the_reader(write):
    app = App(result_action="return_value")

    @app.default
    def command(source: str, *, reading: ReadingOptions = ReadingOptions()):  # noqa: B008
        return list(reading.documents([source]))

    path = write("a.dat", "s1,é,b,c,d".encode("cp1252"))
    flags = (
        "--format csv --encoding cp1252 --columns sku,name,blurb,notes,shelf --id-field sku"
        " --text-field name,blurb --text-field notes --metadata-field none"
    )
    fields = {"name": "é", "blurb": "b", "notes": "c"}
    assert app([*flags.split(), str(path)]) == [Document("s1", fields)]
