"""PDF files made by hand, so that a test decides where each word stands."""


def pdf(*pages, trailer="", sideways=False):
    """A PDF whose pages draw each (x, y, size, text) in the order given.

    A fifth item turns that text to read upwards.
    """
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for page in pages:
        stream = "\n".join(
            f"BT /F {size} Tf {'0 1 -1 0' if turned else '1 0 0 1'} {x} {y} Tm ({text}) Tj ET"
            for x, y, size, text, *turned in page
        )
        stream = f"0 1 -1 0 792 0 cm\n{stream}" if sideways else stream
        objects.append(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 792 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()
