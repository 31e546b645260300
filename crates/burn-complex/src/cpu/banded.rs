//! A bank of short filters over packed lines.

use super::CpuFloat;
use super::fill::{TASK_LEN, fill_runs, run_lens};
use crate::formula::bands::Bands;
use crate::plan::storage::{Format, Storage};

/// Independent accumulators in a dot product, so that its additions do not wait for each other.
const LANES: usize = 8;

fn dot<F: CpuFloat>(weights: &[F], values: &[F]) -> F {
    let ((weights, last_weights), (values, last_values)) =
        (weights.as_chunks::<LANES>(), values.as_chunks::<LANES>());
    let rest = last_weights
        .iter()
        .zip(last_values)
        .fold(F::zero(), |sum, (&weight, &value)| sum + weight * value);
    if weights.is_empty() {
        return rest;
    }
    let lanes = weights.iter().zip(values).fold([F::zero(); LANES], |sums, (weights, values)| {
        std::array::from_fn(|lane| sums[lane] + weights[lane] * values[lane])
    });
    lanes.into_iter().fold(rest, |sum, lane| sum + lane)
}

pub(crate) fn filter<F: CpuFloat>(
    bands: &Bands,
    lines: &[F],
    [count, len, output_len]: [usize; 3],
    log_floor: Option<f64>,
) -> Vec<F> {
    let rows: Vec<(isize, Vec<F>)> = (bands.rows.iter().take(output_len))
        .map(|row| (row.start, row.weights.iter().map(|&weight| F::from_elem(weight)).collect()))
        .collect();
    let fill = |(): &mut (), mut first: usize, run: Storage<&mut [F]>| {
        let mut rest = run.into_first();
        // Each iteration covers at most one cycle through the bank's filters, within one line.
        while !rest.is_empty() {
            let (line, output) = (&lines[first / output_len * len..][..len], first % output_len);
            let (origin, rows) = (
                (output / bands.rows.len() * bands.advance) as isize,
                &rows[output % bands.rows.len()..],
            );
            let (results, later) =
                rest.split_at_mut(rows.len().min(output_len - output).min(rest.len()));
            for (result, (start, weights)) in results.iter_mut().zip(rows) {
                let start = origin + start;
                let [from, to] =
                    [start, start + weights.len() as isize].map(|end| end.clamp(0, len as isize));
                if from < to {
                    *result = dot(
                        &weights[(from - start) as usize..(to - start) as usize],
                        &line[from as usize..to as usize],
                    );
                }
            }
            if let Some(floor) = log_floor.map(F::from_elem) {
                results
                    .iter_mut()
                    .for_each(|sum| *sum = if *sum < floor { floor } else { *sum }.ln());
            }
            (first, rest) = (first + results.len(), later);
        }
    };
    fill_runs(Format::Real, run_lens(count * output_len, TASK_LEN), || (), fill).into_first()
}
