//! A bank of short filters over packed lines, with one unit for each output. The weights lie tap by tap,
//! so that neighbouring outputs read neighbouring ones.

use std::any::TypeId;
use std::sync::Arc;

use burn_backend::StreamId;
use burn_complex::contract::cube::{Revision, bind, is_nan, logarithm};
use cubecl::device::DeviceId;
use cubecl::prelude::*;
use cubecl::server::{CubeCountSelection, Handle};
use cubecl::std::FastDivmod;

use super::REVISION;
use super::launch::Gpu;
use crate::cache::Cache;
use crate::formula::bands::{Bands, Filters};

const UNITS: usize = 256;

#[derive(CubeLaunch, CubeType)]
struct Sizes {
    outputs: usize,
    input_len: usize,
    output_len: FastDivmod<usize>,
    period: FastDivmod<usize>,
    rows: usize,
    advance: usize,
    /// Added to every start, so that none is negative.
    lead: usize,
}

/// `spans` has the start and the number of taps of each row.
#[cube(launch_unchecked, address_type = "dynamic")]
fn filter<F: Float>(
    lines: &Array<F>,
    weights: &Array<F>,
    spans: &Array<u32>,
    output: &mut Array<F>,
    sizes: &Sizes,
    floor: InputScalar,
    #[comptime] is_logarithmic: bool,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if ABSOLUTE_POS < sizes.outputs {
        let (line, index) = sizes.output_len.div_mod(ABSOLUTE_POS);
        let (period, row) = sizes.period.div_mod(index);
        let start = period * sizes.advance + spans[2 * row] as usize;
        let end = min(start + spans[2 * row + 1] as usize, sizes.lead + sizes.input_len);
        let mut sum = F::new(0.0);
        for place in max(start, sizes.lead)..end {
            sum += weights[(place - start) * sizes.rows + row]
                * lines[line * sizes.input_len + (place - sizes.lead)];
        }
        if is_logarithmic {
            let floor = floor.get::<F>();
            sum = logarithm::<F>(select(sum < floor && !is_nan::<F>(sum), floor, sum));
        }
        output[ABSOLUTE_POS] = sum;
    }
}

#[derive(Clone)]
struct Tables {
    weights: Handle,
    spans: Handle,
    rows: usize,
    advance: usize,
    lead: usize,
}

/// A bank, and whether its adjoint is meant.
type Bank = (Filters, bool);

/// Each stream has its own, as it has plans.
static TABLES: Cache<(TypeId, DeviceId, StreamId, StorageType, Bank), Tables> = Cache::new();

impl<R: Runtime> Gpu<'_, R> {
    fn tables(&self, bands: &Bands) -> (Tables, usize) {
        let lead = bands.rows.iter().map(|row| -row.start).fold(0, isize::max);
        let spans: Vec<_> = bands
            .rows
            .iter()
            .flat_map(|row| [(row.start + lead) as u32, row.weights.len() as u32])
            .collect();
        let tap = |tap: usize| {
            bands.rows.iter().map(move |row| row.weights.get(tap).copied().unwrap_or(0.0))
        };
        let weights = self.upload((0..bands.taps()).flat_map(tap));
        let (bytes, spans) =
            (weights.size() as usize, self.client.create_from_slice(bytemuck::cast_slice(&spans)));
        (
            Tables {
                weights,
                spans,
                rows: bands.rows.len(),
                advance: bands.advance,
                lead: lead as usize,
            },
            bytes,
        )
    }

    /// # Safety
    /// `bands` must be the bank's, and each buffer must hold `count` packed lines of its length.
    pub unsafe fn filter(
        &self,
        bank: Bank,
        bands: impl FnOnce() -> Arc<Bands>,
        [input, output]: [&Handle; 2],
        count: usize,
        [input_len, output_len]: [usize; 2],
        log_floor: Option<f64>,
    ) {
        let key = (TypeId::of::<R>(), self.device, StreamId::current(), self.dtype, bank);
        let Tables { weights, spans, rows, advance, lead } =
            TABLES.get_or_insert(key, || self.tables(&bands()));
        let outputs = count * output_len;
        let cubes =
            u32::try_from(outputs.div_ceil(UNITS)).expect("a cube writes to a bound buffer");
        // SAFETY: a unit reads only the taps of its own row, at places inside its own line.
        unsafe {
            filter::launch_unchecked::<R>(
                self.client,
                CubeCountSelection::new(self.client, cubes).cube_count(),
                CubeDim::new_1d(UNITS as u32),
                self.address_type([input, output]),
                self.bind(input),
                self.bind(&weights),
                bind(&spans, u32::as_type_native_unchecked().storage_type()),
                self.bind(output),
                SizesLaunch::new(outputs, input_len, output_len, rows, rows, advance, lead),
                InputScalar::new(log_floor.unwrap_or(0.0), self.dtype),
                log_floor.is_some(),
                REVISION,
                self.dtype,
            );
        }
    }
}
