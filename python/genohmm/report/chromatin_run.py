"""The output folder of `chromatin run`."""

import msgspec

from genohmm.io.bigwig import BigWigWriter
from genohmm.io.bin_tables import by_file_name, write_bin_tables
from genohmm.io.igv import assembly_of, write_session
from genohmm.io.state_table import STATE_TABLE
from genohmm.io.tables import write_table
from genohmm.methods.chromatin.workflow import MODEL, ChromatinRun
from genohmm.report.chromatin import write_state_files
from genohmm.report.chromatin_borders import write_borders
from genohmm.report.chromatin_browser import write_browser_files
from genohmm.report.folder import SUMMARY, OutputFolder
from genohmm.signal.samples import samples_of

_LOCUS_FLANK = 150_000


def write_run(result: ChromatinRun, folder: OutputFolder, *, posteriors: bool = False) -> str:
    """Write the named segments, their borders, tracks for a browser, and the report."""
    states, binned = result.segmentation, result.binned
    folder.protect(binned.files)
    headline = write_state_files(states, folder, posteriors=posteriors)
    if not folder.is_input(MODEL):
        states.model.save(folder.path(MODEL))
    folder.companions[STATE_TABLE] = MODEL
    # A table that was edited in place and given back stays the user's.
    if not folder.is_input(STATE_TABLE):
        write_table(folder.path(STATE_TABLE), result.states)
    if result.borders is not None:
        write_borders(states, result.borders, folder)
    if result.enrichment is not None:
        write_table(folder.path("overlap.tsv"), result.enrichment.overlap)
    write_table(folder.path("marks.tsv"), result.quality)
    _write_binary(result, folder)
    _write_tracks(result, folder)
    folder.summary.update(
        names=result.states, quality=result.quality, records=binned.tallies, reading=result.reading
    )
    if folder.wants_report:
        from genohmm.report.chromatin_run_page import write_report

        write_report(result, folder)
    return f"{headline}\nStates: {', '.join(states.names)}"


def _write_binary(result: ChromatinRun, folder: OutputFolder) -> None:
    binned = result.binned
    tables = by_file_name(binned.tables, "binary")
    write_bin_tables({folder.path("binary", f"{name}.gz"): t for name, t in tables.items()})
    binning = {"bin_size": binned.bin_size, "chromosome_sizes": binned.sizes}
    folder.path("binary", SUMMARY).write_bytes(msgspec.json.encode(binning))


def _write_tracks(result: ChromatinRun, folder: OutputFolder) -> None:
    """The states in colour, each mark's reads, and a session that opens them all."""
    states, binned = result.segmentation, result.binned
    write_browser_files(states, folder)
    counted = set(binned.marks.filter(kind="reads").select("sample", "mark").rows())
    tracks: dict[str, str] = {}
    for sample in samples_of(result.libraries):
        dense = folder.path(f"{sample.name}_{states.model.n_states}_dense.bed")
        tracks[dense.name] = f"{sample.name} states"
        ends = {part.source.chrom: int(part.borders[-1]) for part in states.of_cell(sample.name)}
        for mark, pool in sample.files.items():
            if result.kept and (sample.name, mark) in counted:
                path, counts = (
                    folder.path("reads", sample.name, f"{mark}.bw"),
                    result.kept.counts_of(pool),
                )
                with BigWigWriter(path, binned.sizes or ends) as track:
                    for chrom in ends:
                        track.add_bins(chrom, counts[chrom], step=binned.bin_size)
                tracks["/".join(path.parts[-3:])] = f"{sample.name} {mark}"
    busiest = max(states.chromosomes, key=lambda part: len(part.states))
    middle = busiest.borders[len(busiest.borders) // 2]
    start, end = max(middle - _LOCUS_FLANK, 1), min(middle + _LOCUS_FLANK, busiest.borders[-1])
    locus = f"{busiest.source.chrom}:{start}-{end}"
    write_session(folder.path("igv_session.xml"), tracks, assembly_of(binned.sizes), locus)
