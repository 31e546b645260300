//! Banks of short filters, in f64.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

/// A banded linear map: each output is a weighted sum of a few consecutive inputs. The rows repeat
/// periodically, shifted by `advance` inputs each time.
#[derive(Debug)]
pub struct Bands {
    pub rows: Vec<Band>,
    pub advance: usize,
    /// Unique to this bank, so that a cache can use it as the key for the weights.
    pub id: usize,
    transposed: OnceLock<Arc<Self>>,
}

#[derive(Debug, Default)]
pub struct Band {
    /// The input that the first weight applies to.
    pub start: isize,
    pub weights: Vec<f64>,
}

impl Bands {
    pub fn new(rows: impl Iterator<Item = Band>, advance: usize) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let id = MADE.fetch_add(1, Ordering::Relaxed);
        Self { rows: rows.collect(), advance, id, transposed: OnceLock::new() }
    }

    /// The most weights in a row, and at least one.
    pub fn taps(&self) -> usize {
        self.rows.iter().map(|row| row.weights.len()).fold(1, usize::max)
    }

    pub fn transposed(&self) -> Arc<Self> {
        self.transposed.get_or_init(|| Arc::new(self.transpose())).clone()
    }

    fn transpose(&self) -> Self {
        let (outputs, advance) = (self.rows.len() as isize, self.advance as isize);
        let mut columns = vec![BTreeMap::new(); self.advance];
        for (output, row) in (0..).zip(&self.rows) {
            for (input, &weight) in (row.start..).zip(&row.weights) {
                columns[input.rem_euclid(advance) as usize]
                    .insert(output - input.div_euclid(advance) * outputs, weight);
            }
        }
        let band = |column: BTreeMap<isize, f64>| {
            let (&start, &last) = column.keys().next().zip(column.keys().next_back())?;
            Some(Band {
                start,
                weights: (start..=last).map(|at| column.get(&at).copied().unwrap_or(0.0)).collect(),
            })
        };
        Self::new(
            columns.into_iter().map(|column| band(column).unwrap_or_default()),
            self.rows.len(),
        )
    }
}
