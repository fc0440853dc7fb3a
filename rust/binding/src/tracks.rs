//! bigWig tracks and BED segmentations.

use pyo3::prelude::*;

#[pymodule(submodule)]
pub mod tracks {
    use std::path::PathBuf;

    use genohmm_formats::{bigwig, segments};
    use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
    use pyo3::prelude::*;

    use crate::error::input_error;
    use crate::threads::threads::get_threads;

    type Column<'py, T> = Bound<'py, PyArray1<T>>;
    type Intervals<'py> = (Column<'py, u32>, Column<'py, u32>, Column<'py, f32>);

    #[pyclass(module = "genohmm._core.tracks")]
    struct BigWigWriter(Option<bigwig::Writer>);

    #[pymethods]
    impl BigWigWriter {
        #[new]
        fn new(path: PathBuf, sizes: Vec<(String, u64)>) -> PyResult<Self> {
            let writer = bigwig::Writer::create(&path, sizes, get_threads()?);
            Ok(Self(Some(writer.map_err(input_error)?)))
        }

        fn add(
            &self,
            py: Python<'_>,
            chrom: &str,
            starts: PyReadonlyArray1<u32>,
            ends: PyReadonlyArray1<u32>,
            values: PyReadonlyArray1<f32>,
        ) -> PyResult<()> {
            let writer = self.0.as_ref();
            let writer = writer.ok_or_else(|| input_error("the track is closed"))?;
            let (starts, ends, values) = (starts.as_slice()?, ends.as_slice()?, values.as_slice()?);
            if starts.len() != values.len() || ends.len() != values.len() {
                return Err(input_error(
                    "a track needs a start and an end for each value",
                ));
            }
            let intervals = (0..values.len()).map(|i| (starts[i], ends[i], values[i]));
            py.detach(|| writer.add(chrom, intervals));
            Ok(())
        }

        fn finish(&mut self, py: Python<'_>) -> PyResult<()> {
            py.detach(|| self.0.take().map_or(Ok(()), bigwig::Writer::finish))
                .map_err(input_error)
        }
    }

    #[pyfunction]
    fn bigwig_sizes(path: PathBuf) -> PyResult<Vec<(String, u32)>> {
        bigwig::read_sizes(&path).map_err(input_error)
    }

    #[pyfunction]
    fn bigwig_values(
        py: Python<'_>,
        path: PathBuf,
        chroms: Vec<String>,
        start: u32,
        end: u32,
    ) -> PyResult<Vec<Intervals<'_>>> {
        let read = py.detach(|| bigwig::read_values(&path, &chroms, start..end));
        let to_arrays = |columns: bigwig::Intervals| {
            (
                columns.starts.into_pyarray(py),
                columns.ends.into_pyarray(py),
                columns.values.into_pyarray(py),
            )
        };
        Ok(read
            .map_err(input_error)?
            .into_iter()
            .map(to_arrays)
            .collect())
    }

    #[pyfunction]
    fn bed_text(
        chrom: &str,
        borders: PyReadonlyArray1<i64>,
        states: PyReadonlyArray1<u16>,
        scores: Option<PyReadonlyArray1<u16>>,
        names: Vec<String>,
    ) -> PyResult<Vec<u8>> {
        let states = states.as_slice()?;
        let scores = scores.as_ref().map_or(Ok(&[][..]), |s| s.as_slice())?;
        if states.iter().any(|&s| usize::from(s) >= names.len()) {
            return Err(input_error("a segment's state has no name"));
        }
        let named = states.iter().map(|&s| names[usize::from(s)].as_str());
        let rows = named
            .enumerate()
            .map(|(i, name)| (name, scores.get(i).copied()));
        Ok(segments::bed_text(chrom, borders.as_slice()?, rows))
    }
}
