"""Files as people save them read the same as clean ones."""

import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.errors import UserError
from agent.knowledge.chunks import split
from agent.knowledge.formats import to_markdown
from agent.knowledge.masking import redact_document

PAGE = (
    "# 数据库 failover\n\nPromote the standby.\n\n## Steps\n\n```sh\n# not a heading\n\npg_ctl promote\n```\n"
)
TABLE = "| service | owner | tier |\n| --- | --- | --- |\n| cart | 订单, east | 1 |\n| search |  | 2 |"
CSV = 'service,owner,tier\ncart,"订单, east",1\nsearch,,2\n'


def read(content, suffix):
    return to_markdown(content if isinstance(content, bytes) else content.encode(), suffix)[1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", PAGE.replace("\n", "\r\n")),
        ("a.md", PAGE.encode("utf-8-sig")),
        ("a.md", PAGE.encode("utf-16")),
        ("手册 1.MD", PAGE),
        ("a.markdown", "\ufeff---\r\ntitle: Other\r\nweight: 20\r\n---\r\n" + PAGE),
        ("a.md", '+++\ntitle = "Other"\n+++\n' + PAGE),
    ],
)
async def test_a_page_however_saved(opened, write, name, content):
    knowledge = await opened()
    await knowledge.ingest([write(name, content)])
    (document,) = await knowledge.documents()
    assert (document.name, document.title, document.chunks) == (name, "数据库 failover", split(PAGE))


def test_front_matter_keeps_its_facts_and_a_rule_is_not_front_matter():
    title, text = to_markdown(b"---\ntitle: 'Cart'\nowner: team-a\n---\nBody", ".md")
    assert (title, text.split()) == ("Cart", ["Body", "owner:", "team-a"])
    assert read("---\nJust words\n---\nBody", ".md") == "---\nJust words\n---\nBody"


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n\r\n"),
        "service;owner;tier\ncart;订单, east;1\n;;\nsearch;;2",
        "sep=;\nservice;owner;tier\ncart;订单, east;1\nsearch;;2",
        "service\towner\ttier\ncart\t订单, east\t1\nsearch\t\t2".encode("utf-16"),
        ',service, owner, tier,\n,cart, "订单, east",1,\n,search,,2,\n',
    ],
)
def test_a_table_however_saved(content):
    assert read(content, ".csv") == TABLE


@pytest.mark.parametrize("title", ["Owners", "Owners,,", "Owners, 2027"])
def test_a_title_above_the_header_is_not_the_header(title):
    text = read(f"{title}\n\n{CSV}", ".csv")
    assert text.startswith("Owners")
    assert text.endswith(f"\n\n{TABLE}")


def test_an_open_quote_does_not_swallow_the_rows_after_it():
    with pytest.raises(UserError, match=r"not a readable \.csv"):
        read('a,b\n"one,1\ntwo,2\n', ".csv")


def test_each_piece_of_a_long_table_has_the_header():
    chunks = split(read("service,owner\n" + "".join(f"app-{n},team-{n}\n" for n in range(500)), ".csv"))
    assert len(chunks) > 5
    assert all(chunk.text.startswith("| service | owner |") for chunk in chunks)
    assert sum(chunk.text.count("app-") for chunk in chunks) == 500


def test_excel_with_a_title_empty_rows_and_merged_cells():
    book = openpyxl.Workbook()
    for row in (["Owners"], [], ["service", "owner"], ["cart", "team-a"], ["search"], [], ["mail", "team-b"]):
        book.active.append(row)
    book.active.merge_cells("B4:B5")
    book.save(saved := io.BytesIO())
    assert read(saved.getvalue(), ".xlsx") == (
        "## Sheet\n\nOwners\n\n| service | owner |\n| --- | --- |\n"
        "| cart | team-a |\n| search | team-a |\n| mail | team-b |"
    )


def test_html_word_pdf_json_and_yaml():
    html = "<html><script>track()</script><body><h1>故障</h1><p>Set max_conn.</p></body></html>"
    assert split(read(html, ".html")) == [(("故障",), "Set max_conn.")]

    with zipfile.ZipFile(word := io.BytesIO(), "w") as archive:
        archive.writestr(
            "word/document.xml",
            '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>'
            '<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>故障</w:t></w:r></w:p>'
            "<w:p><w:r><w:t>Set max_conn.</w:t></w:r></w:p></w:body></w:document>",
        )
    assert split(read(word.getvalue(), ".docx")) == [(("故障",), "Set max_conn.")]

    pdf = (
        "%PDF-1.4\n1 0 obj\n<</Type/Catalog/Pages 2 0 R>>\nendobj\n"
        "2 0 obj\n<</Type/Pages/Kids[3 0 R]/Count 1>>\nendobj\n"
        "3 0 obj\n<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R/Resources"
        "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>\nendobj\n"
        "4 0 obj\n<</Length 40>>\nstream\nBT /F 12 Tf 9 50 Td (Set max_conn.) Tj ET\nendstream\nendobj\n"
        "trailer\n<</Root 1 0 R>>\n%%EOF"
    )
    assert read(pdf, ".pdf").strip() == "Set max_conn."
    assert read('{"owner":"\\u8ba2\\u5355"}', ".json") == read("owner: 订单\n", ".yaml")
    assert split(read("# A comment\nowner: a", ".yaml"))[0].headings == ()


def test_a_web_page_keeps_its_title_and_its_commands():
    html = r"<title>Failover</title><p>Use -l app=*</p><pre>find -name \*.log</pre>"
    title, text = to_markdown(html.encode(), ".html")
    assert title == "Failover"
    assert "-l app=*" in text
    assert r"find -name \*.log" in text


def read_table_rows(*rows):
    """The body rows of an HTML table with the header a, b, c."""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return read(f"<table><tr><th>a</th><th>b</th><th>c</th></tr>{body}</table>", ".html").splitlines()[2:]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (['<td rowspan="2">1</td><td>2</td><td>3</td>', "<td>5</td><td>6</td>"], "| 1 | 5 | 6 |"),
        (['<td>1</td><td rowspan="0">2</td><td>3</td>', "<td>4</td><td>6</td>"], "| 4 | 2 | 6 |"),
        (['<td>1</td><td>2</td><td rowspan="9">3</td>', "<td>4</td>"], "| 4 |  | 3 |"),
        (['<td rowspan="2" colspan="2">1</td><td>3</td>', "<td>6</td>"], "| 1 | | 6 |"),
        (
            ['<td rowspan="2">1</td><td>2</td><td>3</td>', "", "<td>7</td><td>8</td><td>9</td>"],
            "| 7 | 8 | 9 |",
        ),
    ],
)
def test_a_value_under_a_merged_cell_stays_in_its_column(rows, expected):
    assert read_table_rows(*rows)[-1] == expected


def test_merged_cells_cannot_expand_without_limit():
    with pytest.raises(UserError, match="merged cells expand"):
        read_table_rows(f'<td rowspan="0">{"x" * 100_000}</td>', *[""] * 100)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<div><pre>scale --replicas=0\nget pods\n</pre></div>", "`scale --replicas=0 ⏎ get pods`"),
        ("<code>stop</code><br><code>start</code>", "`stop` ⏎ `start`"),
        ("<p>stop</p><p>start</p>", "stop ⏎ start"),
        ("<pre>get pods \\\n  -l app=*</pre>", "`get pods -l app=*`"),
        ("<code>get pods | grep x</code>", "`get pods \\| grep x`"),
        ("one\n sentence", "one sentence"),
        ("<table><tr><td>cpu</td><td>1</td></tr><tr><td>gpu</td><td>2</td></tr></table>", "cpu: 1 ⏎ gpu: 2"),
    ],
)
def test_the_lines_of_a_cell_stay_apart_and_in_the_cell(cell, expected):
    assert read_table_rows(f"<td>1</td><td>{cell}</td><td>3</td>") == [f"| 1 | {expected} | 3 |"]


def test_the_lines_of_a_spreadsheet_cell_stay_apart():
    assert read('step,command\ndrain,"stop\nstart"', ".csv").endswith("| drain | stop ⏎ start |")


@pytest.mark.parametrize(
    "table",
    [
        'step,note\nlogin,"password:\nZq81kdLw93mx"',
        'step,note\nlogin,"- name: API_TOKEN\n  value: Zq81kdLw93mx"',
        'service,"API\nkey",owner\ncart,Zq81kdLw93mx,ada',
        'name,value\n"API\nkey",Zq81kdLw93mx',
    ],
)
def test_a_line_break_in_a_cell_does_not_expose_a_credential(table):
    assert "Zq81kdLw93mx" not in redact_document(read(table, ".csv"))


def test_a_word_table_with_a_merged_cell_and_paragraphs():
    def build_cell(*lines, merge=""):
        paragraphs = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in lines)
        return f"<w:tc><w:tcPr>{merge}</w:tcPr>{paragraphs}</w:tc>"

    rows = [
        build_cell("team") + build_cell("step"),
        build_cell("pay", merge='<w:vMerge w:val="restart"/>') + build_cell("drain"),
        build_cell(merge="<w:vMerge/>") + build_cell("stop", "start"),
    ]
    with zipfile.ZipFile(word := io.BytesIO(), "w") as archive:
        archive.writestr(
            "word/document.xml",
            '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body><w:tbl>'
            + "".join(f"<w:tr>{row}</w:tr>" for row in rows)
            + "</w:tbl></w:body></w:document>",
        )
    assert read(word.getvalue(), ".docx").splitlines()[2:] == ["| pay | drain |", "| pay | stop ⏎ start |"]


def test_a_line_of_several_cells_above_the_header_is_a_title():
    text = read("Updated,May,by ops\n\nservice,owner,tier,zone,slo\ncart,a,1,east,99\n", ".csv")
    assert text.startswith("Updated May by ops\n\n| service | owner |")


def test_code_and_tables_stay_whole():
    code = "```yaml\n" + "key: value\n\n" * 200 + "```"
    table = "| a | b |\n| - | - |\n" + "| one | two |\n" * 200
    chunks = split(f"# T\n\nBefore.\n\n{code}\n\n{table}\nAfter.")
    assert [chunk.text for chunk in chunks] == ["Before.", code, table.strip(), "After."]


def test_a_block_too_long_for_a_prompt_is_cut_into_valid_blocks():
    chunks = split("```sh\n" + "echo hello\n" * 2000 + "```\n\n" + "长" * 9000)
    assert max(len(chunk.text) for chunk in chunks) < 1100
    assert all(c.text.startswith("```sh\n") and c.text.endswith("\n```") for c in chunks if "echo" in c.text)
    assert sum(chunk.text.count("hello") + chunk.text.count("长") for chunk in chunks) == 11_000


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from(["", "# ", "## ", "#### ", "- ", "> ", "    ", "```\n", "| ", "\n", "===\n", "[x]: "])
    )
)
def test_splitting_loses_no_word(starts):
    chunks = split("\n".join(f"{start}w{n}x" for n, start in enumerate(starts)))
    kept = " ".join(" ".join([*chunk.headings, chunk.text]) for chunk in chunks)
    assert all(f"w{n}x" in kept for n in range(len(starts)))
