"""Small binary and model files in ChromHMM's formats."""

TINY_BINARY = "C\tchr1\nA\tB\n0\t0\n0\t0\n1\t1\n1\t2\n1\t1\n0\t0\n0\t0\n"
TINY_MODEL = """\
2 2 E
probinit 1 0.5
probinit 2 0.5
transitionprobs 1 1 0.9
transitionprobs 1 2 0.1
transitionprobs 2 1 0.2
transitionprobs 2 2 0.8
emissionprobs 1 0 A 0 0.9
emissionprobs 1 0 A 1 0.1
emissionprobs 1 1 B 0 0.8
emissionprobs 1 1 B 1 0.2
emissionprobs 2 0 A 0 0.1
emissionprobs 2 0 A 1 0.9
emissionprobs 2 1 B 0 0.3
emissionprobs 2 1 B 1 0.7
""".replace(" ", "\t")


def binary_text(cell, chrom, marks, rows):
    lines = [(cell, chrom), marks, *rows]
    return "".join("\t".join(map(str, line)) + "\n" for line in lines)


def save(folder, name, content):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name
