"""PDF files made by hand, so that a test decides where each word stands."""

_PICTURE = "q 792 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"


def pdf(*pages, trailer="", sideways=False, scanned=(), meant=None):
    """A PDF whose pages draw each (x, y, size, text) in the order given.

    A fifth item turns that text to read upwards. The pages numbered in `scanned` are covered by a
    picture. `meant` maps characters to the text that their glyphs stand for, in a fixed-width font.
    """
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    font = f"Courier/ToUnicode {4 + 2 * len(pages)} 0 R" if meant else "Helvetica"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<</Type/Font/Subtype/Type1/BaseFont/{font}>>",
    ]
    for number, page in enumerate(pages, 1):
        stream = "\n".join(
            f"BT /F {size} Tf {'0 1 -1 0' if turned else '1 0 0 1'} {x} {y} Tm ({text}) Tj ET"
            for x, y, size, text, *turned in page
        )
        stream = f"{_PICTURE}\n{stream}" if number in scanned else stream
        stream = f"0 1 -1 0 792 0 cm\n{stream}" if sideways else stream
        objects.append(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 792 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    if meant:
        pairs = (f"<{ord(c):02x}> <{text.encode('utf-16-be').hex()}>" for c, text in meant.items())
        stream = f"{len(meant)} beginbfchar {' '.join(pairs)} endbfchar"
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()
