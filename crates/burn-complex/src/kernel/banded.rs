//! A bank of short filters over packed lines, with one thread for each output. The weights are stored as
//! `[tap, row]`, so that their reads coalesce.

use std::any::TypeId;

use cubecl::device::DeviceId;
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::std::FastDivmod;
use cubecl::stream_id::StreamId;

use super::shader::{is_nan, logarithm};
use super::{REVISION, Revision, bind, upload};
use crate::cache::Cache;
use crate::formula::bands::Bands;

const THREADS: usize = 256;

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

/// The weights and the spans of each bank. CubeCL reuses a freed buffer in the order of the stream that
/// made it, so each stream has its own.
static TABLES: Cache<(TypeId, DeviceId, StreamId, StorageType, usize), Tables> = Cache::new();

/// The weights, the spans and [`Sizes::lead`].
type Tables = (Handle, Handle, usize);

/// # Safety
/// Each buffer must hold `count` packed lines of its length.
pub(crate) unsafe fn launch<R: Runtime>(
    (client, device): (&ComputeClient<R>, DeviceId),
    dtype: StorageType,
    bands: &Bands,
    [input, output]: [&Handle; 2],
    [count, input_len, output_len]: [usize; 3],
    log_floor: Option<f64>,
) {
    let key = (TypeId::of::<R>(), device, StreamId::current(), dtype, bands.id);
    let (weights, spans, lead) = TABLES.get_or_insert(key, |_| {
        let rows = || bands.rows.iter();
        let lead = rows().map(|row| -row.start).fold(0, isize::max);
        let spans: Vec<_> =
            rows().flat_map(|row| [(row.start + lead) as u32, row.weights.len() as u32]).collect();
        let tap = |tap: usize| rows().map(move |row| row.weights.get(tap).copied().unwrap_or(0.0));
        let weights = upload(client, dtype, (0..bands.taps()).flat_map(tap));
        let bytes = weights.size() as usize;
        ((weights, client.create_from_slice(bytemuck::cast_slice(&spans)), lead as usize), bytes)
    });
    let (outputs, rows) = (count * output_len, bands.rows.len());

    // SAFETY: a thread reads only the taps of its own row, at places inside its own line.
    unsafe {
        filter::launch_unchecked::<R>(
            client,
            super::cube_count(client, outputs.div_ceil(THREADS)),
            CubeDim::new_1d(THREADS as u32),
            AddressType::from_len_signed(count * input_len.max(output_len)),
            bind(input, dtype),
            bind(&weights, dtype),
            bind(&spans, u32::as_type_native_unchecked().storage_type()),
            bind(output, dtype),
            SizesLaunch::new(outputs, input_len, output_len, rows, rows, bands.advance, lead),
            InputScalar::new(log_floor.unwrap_or(0.0), dtype),
            log_floor.is_some(),
            REVISION,
            dtype,
        );
    }
}
