//! Runs several [`Transfer`]s in one launch. Each has its own range of cubes.

use alloc::vec::Vec;

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::std::FastDivmod;

use super::{REVISION, Revision, bind, cube_count, limits};
use crate::plan::copy::Transfer;
use crate::plan::tile::VECTOR_BYTES;

const THREADS: usize = 256;
/// The vectors that each thread moves in a large copy, so that it has several loads in flight.
const ROUNDS: usize = 4;
/// A transposing cube takes a square tile of this side.
const SIDE: usize = 32;
/// Copies of fewer floats than this share the simplest kernels, since launch overhead dominates them.
const SMALL: usize = 1 << 16;
/// The most loops in one launch, over all transfers. Their lengths and strides must fit a kernel's arguments.
const MOST_LOOPS: usize = 48;

/// A [`Transfer`] as kernel arguments. Negative strides rely on wrapping unsigned arithmetic.
#[derive(CubeLaunch, CubeType)]
struct Job {
    first_cube: usize,
    cubes: usize,
    /// The number of vectors to move, including the padding of partial tiles.
    count: usize,
    source_start: usize,
    target_start: usize,
    /// The lengths of all loops but the last. In a tiled copy, the first two count tiles.
    lens: Sequence<FastDivmod<usize>>,
    source_strides: Sequence<usize>,
    target_strides: Sequence<usize>,
    /// The true lengths of the first two loops, if the copy goes by tiles.
    sides: Sequence<usize>,
    /// The first buffer of the source, and of the target.
    #[cube(comptime)]
    source: Option<usize>,
    #[cube(comptime)]
    target: usize,
    #[cube(comptime)]
    adds: bool,
}

#[cube]
impl Job {
    /// Where vector `index` lies in the source and in the target, and whether it exists.
    fn locate(&self, index: usize) -> (usize, usize, bool) {
        let is_tiled = comptime![self.sides.len() == 2];
        let (mut from, mut to) = (self.source_start, self.target_start);
        let mut exists = index < self.count;
        let mut rest = if is_tiled { index / comptime![SIDE * SIDE] } else { index };
        #[unroll]
        for axis in 0..comptime![self.source_strides.len()] {
            let mut position = rest;
            if comptime![axis < self.lens.len()] {
                let (outer, own) = self.lens.index(axis).div_mod(rest);
                position = own;
                rest = outer;
            }
            if comptime![is_tiled && axis < 2] {
                // A warp takes 8 × 4 of the tile: it writes whole sectors, and reads few cache lines.
                let within = if comptime![axis == 0] {
                    index % 8 + index / 32 % 4 * 8
                } else {
                    index / 8 % 4 + index / 128 % 8 * 4
                };
                position = position * SIDE + within;
                exists = exists && position < self.sides[axis];
            }
            from += position * self.source_strides[axis];
            to += position * self.target_strides[axis];
        }
        (from, to, exists)
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn copy_blocks<F: Float, N: Size>(
    sources: &Sequence<Array<Vector<F, N>>>,
    targets: &mut Sequence<Array<Vector<F, N>>>,
    jobs: &Sequence<Job>,
    #[comptime] parts: usize,
    #[comptime] rounds: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    #[unroll]
    for at in 0..comptime![jobs.len()] {
        let job = jobs.index(at);
        let cube = CUBE_POS - job.first_cube;
        if cube < job.cubes {
            let mut values = Array::<Vector<F, N>>::new(comptime![rounds * parts]);
            let mut places = Sequence::<usize>::new();
            let mut wanted = Sequence::<bool>::new();
            #[unroll]
            for round in 0..rounds {
                let (from, to, exists) =
                    job.locate((cube * rounds + round) * THREADS + UNIT_POS as usize);
                places.push(to);
                wanted.push(exists);
                #[unroll]
                for part in 0..parts {
                    values[comptime![round * parts + part]] = if comptime![job.source.is_some()] {
                        let source = sources.index(comptime![job.source.unwrap_or(0) + part]);
                        source[select(exists, from, job.source_start)]
                    } else {
                        Vector::<F, N>::new(F::new(0.0))
                    };
                }
            }
            #[unroll]
            for round in 0..rounds {
                if wanted[round] {
                    #[unroll]
                    for part in 0..parts {
                        let target = targets.index_mut(comptime![job.target + part]);
                        let place = places[round];
                        let value = values[comptime![round * parts + part]];
                        target[place] =
                            if comptime![job.adds] { target[place] + value } else { value };
                    }
                }
            }
        }
    }
}

/// The buffers of each source, and of each target. Every tensor has the same number of buffers.
pub(crate) type Buffers<'a> = [&'a [Vec<Handle>]; 2];

/// Runs `transfers` in as few launches as the device's bindings allow.
///
/// # Safety
/// Each transfer must lie inside its buffers, and no two may write the same float.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    mut transfers: &[Transfer],
    buffers: Buffers<'_>,
) {
    let most_tensors = limits(client, dtype).buffers / buffers[1][0].len();
    let rank = transfers.iter().map(|transfer| transfer.loops.len()).fold(3, usize::max);
    while !transfers.is_empty() {
        let fits = |&count: &usize| {
            tensors_of(&transfers[..count]).iter().map(Vec::len).sum::<usize>() <= most_tensors
        };
        let count = (1..=transfers.len().min(MOST_LOOPS / rank)).rfind(fits).unwrap_or(1);
        // SAFETY: the caller's promise holds for any share of the transfers.
        unsafe { launch_once(client, dtype, &transfers[..count], buffers) };
        transfers = &transfers[count..];
    }
}

/// The sources that `transfers` read, and the targets that they write.
fn tensors_of(transfers: &[Transfer]) -> [Vec<usize>; 2] {
    let sources = transfers.iter().filter_map(|transfer| transfer.source).collect();
    [sources, transfers.iter().map(|transfer| transfer.target).collect()].map(|mut list: Vec<_>| {
        list.sort_unstable();
        list.dedup();
        list
    })
}

/// # Safety
/// As for [`launch`].
unsafe fn launch_once<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    transfers: &[Transfer],
    buffers: Buffers<'_>,
) {
    let (tensors, parts) = (tensors_of(transfers), buffers[1][0].len());
    let [sources, targets]: [Vec<_>; 2] =
        [0, 1].map(|side| tensors[side].iter().flat_map(|&at| &buffers[side][at]).collect());
    let first_buffer = |side: usize, at| tensors[side].partition_point(|&other| other < at) * parts;

    let total: usize = transfers.iter().map(Transfer::len).sum();
    let is_aligned = (sources.iter().chain(&targets).filter_map(|buffer| buffer.offset_start))
        .all(|offset| offset.is_multiple_of(VECTOR_BYTES as u64));
    let rounds = if total < SMALL { 1 } else { ROUNDS };
    let widest = if rounds > 1 && is_aligned { (VECTOR_BYTES / dtype.size()).min(4) } else { 1 };
    let width = transfers.iter().fold(widest, |width, transfer| transfer.vector_width(width));
    let rank = transfers.iter().map(|transfer| transfer.loops.len());
    let rank = rank.fold(if rounds == 1 { 3 } else { 2 }, usize::max);

    // The padding of partial tiles may make a count four times as large.
    let lens = sources.iter().chain(&targets).map(|buffer| buffer.size_in_used() as usize);
    let addresses =
        AddressType::from_len_signed((lens.fold(0, usize::max) / dtype.size()).max(4 * total));
    let wrapped = |stride: isize| match addresses {
        AddressType::U32 => stride as u32 as usize,
        AddressType::U64 => stride as usize,
    };
    let mut all_cubes = 0;
    let jobs = transfers.iter().map(|transfer| {
        let mut transfer = transfer.clone().in_vectors(width).with_rank(rank);
        let (transposes, loops) = (rounds > 1 && transfer.transposes(), &mut transfer.loops);
        let mut sides = Vec::new();
        if transposes && loops[1].len < SIDE / 2 {
            loops.swap(0, 1);
        } else if transposes && loops[0].len >= SIDE / 2 {
            sides.extend([loops[0].len, loops[1].len]);
            loops[..2].iter_mut().for_each(|each| each.len = each.len.div_ceil(SIDE));
        }
        let count = transfer.len() * if sides.is_empty() { 1 } else { SIDE * SIDE };
        let cubes = count.div_ceil(rounds * THREADS);
        all_cubes += cubes;
        JobLaunch::new(
            all_cubes - cubes,
            cubes,
            count,
            transfer.source_start,
            transfer.target_start,
            transfer.loops[..rank - 1].iter().map(|each| each.len).collect(),
            transfer.loops.iter().map(|each| wrapped(each.source_stride)).collect(),
            transfer.loops.iter().map(|each| each.target_stride).collect(),
            sides.into_iter().collect(),
            transfer.source.map(|source| first_buffer(0, source)),
            first_buffer(1, transfer.target),
            transfer.adds,
        )
    });
    let jobs = jobs.collect();
    // SAFETY: a thread writes only positions of a transfer, and reads those or the transfer's first.
    unsafe {
        copy_blocks::launch_unchecked::<R>(
            client,
            cube_count(client, all_cubes),
            CubeDim::new_1d(THREADS as u32),
            addresses,
            width,
            sources.iter().map(|buffer| bind(buffer, dtype)).collect(),
            targets.iter().map(|buffer| bind(buffer, dtype)).collect(),
            jobs,
            parts,
            rounds,
            REVISION,
            dtype,
        );
    }
}
