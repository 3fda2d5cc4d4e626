"""Makes documents and archives with programs other than those that read them."""

import io
import zipfile
from struct import pack


def saved(thing):
    thing.save(out := io.BytesIO())
    return out.getvalue()


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def docx(parts, header=""):
    """Each part is a heading, a step, text or a table, with its content."""
    from docx import Document

    document = Document()
    document.sections[0].header.paragraphs[0].text = header
    styles = {"heading": "Heading1", "step": "ListNumber", "text": None}
    for kind, content in parts:
        if kind == "table":
            table = document.add_table(len(content), len(content[0]))
            for cell, text in zip(table._cells, (t for row in content for t in row), strict=True):
                cell.text = text
        else:
            document.add_paragraph(content)._p.style = styles[kind]  # by id, which is quicker
    return saved(document)


def pdf(parts, header="", **options):
    """It also takes the parts "break", and "scan", which is a picture of a page."""
    from PIL import Image as Picture
    from reportlab import platypus
    from reportlab.lib.styles import getSampleStyleSheet

    def decorate(canvas, document):
        canvas.drawString(72, 800, header)
        canvas.drawString(280, 30, f"Page {document.page}")

    styles, story, steps = getSampleStyleSheet(), [], 0
    for kind, content in parts:
        if kind == "table":
            grid = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
            story.append(platypus.Table(content, style=grid, repeatRows=1))
        elif kind == "break":
            story.append(platypus.PageBreak())
        elif kind == "scan":
            Picture.new("L", (40, 60), 200).save(picture := io.BytesIO(), "PNG")
            story.append(platypus.Image(picture, 430, 680))
        else:
            steps += kind == "step"
            style = styles["Heading1" if kind == "heading" else "Normal"]
            story.append(platypus.Paragraph(f"{steps}. " * (kind == "step") + content, style))
    document = platypus.SimpleDocTemplate(out := io.BytesIO(), **options)
    document.build(story, onFirstPage=decorate, onLaterPages=decorate)
    return out.getvalue()


def xlsx(rows, change=lambda sheet: None):
    import openpyxl

    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    return saved(book)


def xlsb(rows, merges=()):
    """No free program writes XLSB. Whole numbers get the format 00000, and None is #N/A."""

    def record(kind, body=b""):
        start = bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])
        return start + bytes([len(body)]) + body

    def text(words):
        return pack("<I", len(words)) + words.encode("utf-16-le")

    def cell(place, value):
        if isinstance(value, int):
            return record(2, pack("<IIi", place, 1, value << 2 | 2))
        if isinstance(value, float):
            return record(5, pack("<IId", place, 0, value))
        start = pack("<II", place, 0)
        return record(3, start + b"\x2a") if value is None else record(6, start + text(value))

    sheet = record(129) + record(148, pack("<4I", 0, len(rows) - 1, 0, 9)) + record(145)
    for at, row in enumerate(rows):
        sheet += record(0, pack("<I13x", at))
        sheet += b"".join(cell(place, value) for place, value in enumerate(row) if value != "")
    sheet += record(146) + b"".join(record(176, pack("<4I", *merge)) for merge in merges)
    styles = record(615, pack("<I", 1)) + record(44, pack("<H", 164) + text("00000"))
    styles += record(617, pack("<I", 2)) + b"".join(
        record(47, pack("<HH12x", 0, n)) for n in (0, 164)
    )
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    sheets = {"chartsheet": "Chart", "worksheet": "Data"}
    links = (f'<Relationship Id="{k}" Type="{kinds}/{k}" Target="{k}s/1.bin"/>' for k in sheets)
    book = (record(156, pack("<II", 0, 1) + text(k) + text(title)) for k, title in sheets.items())
    return zipped(
        {
            "xl/workbook.bin": b"".join(book) + record(144) + record(157),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{''.join(links)}</Relationships>",
            "xl/styles.bin": styles,
            "xl/worksheets/1.bin": sheet + record(130),
            "xl/chartsheets/1.bin": record(129) + record(130),
        }
    )
