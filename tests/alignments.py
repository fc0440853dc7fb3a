"""Writes small SAM and BAM files, following the SAM specification."""

import re
import struct
import zlib
from typing import NamedTuple


class Alignment(NamedTuple):
    chrom: str
    start: int  # 0-based
    flag: int = 0
    cigar: str = "50M"
    tlen: int = 0
    mapq: int = 30

    @property
    def query_length(self):
        return sum(int(n) for n in re.findall(r"(\d+)[MIS=X]", self.cigar))


def bgzf_block(data, level=6):
    deflated = zlib.compress(data, level, wbits=-15)
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"
    trailer = struct.pack("<II", zlib.crc32(data), len(data))
    return header + struct.pack("<H", len(deflated) + 25) + deflated + trailer


def bgzf(data, block_bytes=60_000):
    blocks = [data[at : at + block_bytes] for at in range(0, len(data), block_bytes)]
    return b"".join(map(bgzf_block, blocks)) + bgzf_block(b"")


def sam_header(sizes):
    return "@HD\tVN:1.6\n" + "".join(f"@SQ\tSN:{name}\tLN:{n}\n" for name, n in sizes.items())


def bam_header(sizes):
    text = sam_header(sizes).encode()
    references = (
        struct.pack("<I", len(name) + 1) + name.encode() + b"\0" + struct.pack("<I", length)
        for name, length in sizes.items()
    )
    counted_text = struct.pack("<I", len(text)) + text
    return b"BAM\1" + counted_text + struct.pack("<I", len(sizes)) + b"".join(references)


def bam_record(read, sizes):
    cigar = [int(n) << 4 | "MIDNSHP=X".index(op) for n, op in re.findall(r"(\d+)(.)", read.cigar)]
    reference = list(sizes).index(read.chrom) if read.chrom in sizes else -1
    mate = (reference, read.start) if read.flag & 1 else (-1, -1)
    bases = read.query_length
    fixed = (reference, read.start, 2, read.mapq, 4680, len(cigar), read.flag, bases, *mate)
    body = struct.pack(f"<iiBBHHHIiii2s{len(cigar)}I", *fixed, read.tlen, b"r", *cigar)
    body += b"\x11" * ((bases + 1) // 2) + b"\x1e" * bases
    return struct.pack("<I", len(body)) + body


def write_bam(path, sizes, reads, block_bytes=60_000):
    records = b"".join(bam_record(read, sizes) for read in reads)
    path.write_bytes(bgzf(bam_header(sizes) + records, block_bytes))
    return path


def write_sam(path, sizes, reads):
    rows = (
        f"r\t{r.flag}\t{r.chrom}\t{r.start + 1}\t{r.mapq}\t{r.cigar}\t*\t0\t{r.tlen}\t*\t*\n"
        for r in reads
    )
    path.write_text(sam_header(sizes) + "".join(rows))
    return path
