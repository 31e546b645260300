//! Cuppen's divide and conquer for real tridiagonal matrices: the eigenvectors of `D + ρ·z·zᵀ`, which join those
//! of two halves. Each stage is a launch with a thread for each eigenvalue.
//!
//! An eigenvalue that the coupling barely moves is *deflated*: it keeps its vector, and its `z` becomes zero. The
//! others are roots of the secular equation `1/ρ + Σ z² / (d − λ) = 0`, each held as an offset from the nearer
//! pole so that `d − λ` keeps its digits. Gu and Eisenstat's recomputed `z` makes the vectors orthogonal.

use cubecl::prelude::*;

use crate::kernel::complex::{Pair, constant, epsilon};
use crate::kernel::{Revision, shader};

/// Mesa's drivers would cut short the loops of a larger matrix.
pub(super) const MOST_EMULATED: usize = 1024;
/// The diagonal of the rows that pad a matrix to a power of two: above every eigenvalue of every half.
const PADDING: f32 = 8.0;

/// The lists in the scratch buffer. All but the first are in the order of the poles.
const VALUES: usize = 0;
const POLES: usize = 1;
const Z: usize = 2;
const SOURCES: usize = 3;
/// The rotation that joins a pole to the last one before it with a `z`. A cosine of zero says that it had none.
const COSINES: usize = 4;
const SINES: usize = 5;
/// First the next pole that is not deflated, and then the nearer pole.
const ORIGINS: usize = 6;
const OFFSETS: usize = 7;
const NEW_Z: usize = 8;
pub(super) const LISTS: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    /// Tears the matrix into single rows.
    Tear,
    Sort,
    Deflate,
    Solve,
    Recompute,
    Vectors,
}

/// A thread's eigenvalue `own`, among the `len` of the block that starts at `first`.
#[derive(CubeType, Clone, Copy)]
struct Block {
    first: usize,
    own: usize,
    len: usize,
    /// The length of each list.
    all: usize,
}

#[cube]
impl Block {
    fn at(self, #[comptime] list: usize, place: usize) -> usize {
        self.all * list + self.first + place
    }
}

/// `pole − (origin + offset)`, in an order that a shader's compiler must not change.
#[cube]
fn distance<F: Float>(pole: F, origin: F, offset: F, #[comptime] is_shader: bool) -> F {
    if is_shader {
        F::cast_from(shader::rounded(f32::cast_from(pole - origin))) - offset
    } else {
        pole - origin - offset
    }
}

/// The number of the block's values in `list` that come before the thread's own.
#[cube]
fn rank<F: Float>(
    lists: &Array<F>,
    block: Block,
    #[comptime] list: usize,
    #[comptime] is_offset: bool,
) -> usize {
    let mut rank = 0usize;
    let key = value::<F>(lists, block, block.own, list, is_offset);
    for other in 0..block.len {
        let rival = value::<F>(lists, block, other, list, is_offset);
        rank += select(rival < key || rival == key && other < block.own, 1usize, 0usize);
    }
    rank
}

#[cube]
fn value<F: Float>(
    lists: &Array<F>,
    block: Block,
    place: usize,
    #[comptime] list: usize,
    #[comptime] is_offset: bool,
) -> F {
    let own = lists[block.at(list, place)];
    if is_offset { own + lists[block.at(OFFSETS, place)] } else { own }
}

#[cube]
fn deflate<F: Float>(lists: &mut Array<F>, block: Block, rho: F) {
    let zero = F::new(0.0);
    // The floor is far below the matrix's own rounding, and keeps the vectors' squares in range.
    let mut size = max(rho, F::new(1e-3));
    for place in 0..block.len {
        let pole = lists[block.at(POLES, place)].abs();
        size = select(pole < F::new(PADDING), max(size, pole), size);
    }
    let tolerance = epsilon::<F>() * size;

    let (mut last, mut last_z, mut last_pole) = (0usize, F::new(0.0), F::new(0.0));
    for place in 0..block.len {
        let (mut z, mut pole) = (lists[block.at(Z, place)], lists[block.at(POLES, place)]);
        let (mut cosine, mut sine) = (F::new(0.0), F::new(0.0));
        if rho * z.abs() <= tolerance {
            z = zero;
        } else {
            let length = (z * z + last_z * last_z).sqrt();
            let (c, s, gap) = (z / length, -last_z / length, pole - last_pole);
            cosine = F::new(1.0);
            if last_z != zero && (gap * c * s).abs() <= tolerance {
                lists[block.at(Z, last)] = zero;
                lists[block.at(POLES, last)] = last_pole + gap * s * s;
                pole -= gap * s * s;
                z = length;
                cosine = c;
                sine = s;
            }
            last = place;
            last_z = z;
            last_pole = pole;
        }
        lists[block.at(Z, place)] = z;
        lists[block.at(POLES, place)] = pole;
        lists[block.at(COSINES, place)] = cosine;
        lists[block.at(SINES, place)] = sine;
    }
    let mut next = F::new(PADDING);
    for done in 0..block.len {
        let place = block.len - 1 - done;
        lists[block.at(ORIGINS, place)] = next;
        next = select(lists[block.at(Z, place)] == zero, next, lists[block.at(POLES, place)]);
    }
}

#[cube]
fn secular<F: Float>(
    lists: &Array<F>,
    block: Block,
    rho: F,
    origin: F,
    offset: F,
    #[comptime] is_shader: bool,
) -> F {
    let mut sum = F::new(0.0);
    for place in 0..block.len {
        let z = lists[block.at(Z, place)];
        let apart = distance::<F>(lists[block.at(POLES, place)], origin, offset, is_shader);
        sum += z * (z / select(z == F::new(0.0), F::new(1.0), apart));
    }
    F::new(1.0) + rho * sum
}

/// Bisects the offset's exponent, and then its digits. That takes more rounds than a rational model would, but a
/// fixed number, and it cannot fail.
#[cube]
fn solve<F: Float>(lists: &mut Array<F>, block: Block, rho: F, #[comptime] is_shader: bool) {
    let (pole, next) = (lists[block.at(POLES, block.own)], lists[block.at(ORIGINS, block.own)]);
    let (mut origin, mut offset) = (F::new(0.0) + pole, F::new(0.0));
    if lists[block.at(Z, block.own)] != F::new(0.0) {
        let bytes = F::type_size();
        let is_last = next == F::new(PADDING);
        let mut high = select(is_last, F::new(2.0) * rho, F::new(0.5) * (next - pole));
        let mut low =
            F::new(0.0) + constant::<F>(comptime![if bytes == 8 { 1e-120 } else { 1e-32 }]);
        let is_upper =
            !is_last && secular::<F>(lists, block, rho, pole, high, is_shader) < F::new(0.0);
        let sign = select(is_upper, F::new(-1.0), F::new(1.0));
        origin = select(is_upper, next, pole);
        for _ in 0..comptime![if bytes == 8 { 63usize } else { 32 }] {
            let middle = select(
                high > F::new(2.0) * low,
                low.sqrt() * high.sqrt(),
                F::new(0.5) * (low + high),
            );
            let is_past = sign * secular::<F>(lists, block, rho, origin, sign * middle, is_shader)
                > F::new(0.0);
            high = select(is_past, middle, high);
            low = select(is_past, low, middle);
        }
        offset = sign * high;
    }
    lists[block.at(ORIGINS, block.own)] = origin;
    lists[block.at(OFFSETS, block.own)] = offset;
}

/// The `z` for which the computed roots are exact.
#[cube]
fn recompute<F: Float>(lists: &mut Array<F>, block: Block, rho: F, #[comptime] is_shader: bool) {
    let (pole, z) = (lists[block.at(POLES, block.own)], lists[block.at(Z, block.own)]);
    let (mut product, mut own) = (F::new(1.0), F::new(0.0));
    for place in 0..block.len {
        let apart = distance::<F>(
            pole,
            lists[block.at(ORIGINS, place)],
            lists[block.at(OFFSETS, place)],
            is_shader,
        );
        let counts = place != block.own && lists[block.at(Z, place)] != F::new(0.0);
        product *= select(counts, apart / (pole - lists[block.at(POLES, place)]), F::new(1.0));
        own = select(place == block.own, apart, own);
    }
    let size = (product * (own / rho)).abs().sqrt();
    lists[block.at(NEW_Z, block.own)] =
        select(z == F::new(0.0), z, select(z < F::new(0.0), -size, size));
}

/// Entry `place` of the thread's eigenvector, before it is scaled and the rotations are undone.
#[cube]
fn entry<F: Float>(
    lists: &Array<F>,
    block: Block,
    place: usize,
    origin: F,
    offset: F,
    #[comptime] is_shader: bool,
) -> F {
    let (z, zero) = (lists[block.at(NEW_Z, place)], F::new(0.0));
    let moved = select(
        z == zero,
        zero,
        z / distance::<F>(lists[block.at(POLES, place)], origin, offset, is_shader),
    );
    select(offset == zero, select(place == block.own, F::new(1.0), zero), moved)
}

#[cube]
fn store_vector<F: Float>(
    lists: &mut Array<F>,
    vectors: &mut Array<F>,
    block: Block,
    #[comptime] is_shader: bool,
) {
    let (origin, offset) =
        (lists[block.at(ORIGINS, block.own)], lists[block.at(OFFSETS, block.own)]);
    let column = rank::<F>(lists, block, ORIGINS, true);
    lists[block.at(VALUES, column)] = origin + offset;
    let mut energy = F::new(0.0);
    for place in 0..block.len {
        let own = entry::<F>(lists, block, place, origin, offset, is_shader);
        energy += own * own;
    }

    // Each rotation joins a pole to the one before, so one pass from the top undoes them all.
    let (scale, top) = (F::new(1.0) / energy.sqrt(), block.first * block.len + column);
    let (mut carried, mut cosine, mut sine, mut waiting) =
        (F::new(0.0), F::new(0.0), F::new(0.0), 0usize);
    for done in 0..block.len {
        let place = block.len - 1 - done;
        let own = scale * entry::<F>(lists, block, place, origin, offset, is_shader);
        let row = min(u32::cast_from(lists[block.at(SOURCES, place)]) as usize, block.len - 1);
        let link = lists[block.at(COSINES, place)];
        if link == F::new(0.0) {
            vectors[top + row * block.len] = own;
        } else {
            if cosine != F::new(0.0) {
                vectors[top + waiting * block.len] = sine * own + cosine * carried;
            }
            carried = select(cosine == F::new(0.0), own, cosine * own - sine * carried);
            cosine = link;
            sine = lists[block.at(SINES, place)];
            waiting = row;
        }
    }
    if cosine != F::new(0.0) {
        vectors[top + waiting * block.len] = carried;
    }
}

/// Joins halves into blocks of `len`, in matrices of `n` rows padded to `padded`. `halves` holds their
/// eigenvectors, and `vectors` gets those of each `D + ρ·z·zᵀ`.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn merge_halves<F: Float>(
    bands: &Array<Pair<F>>,
    halves: &Array<F>,
    lists: &mut Array<F>,
    vectors: &mut Array<F>,
    n: usize,
    padded: usize,
    len: usize,
    all: usize,
    #[comptime] stage: Stage,
    #[comptime] is_shader: bool,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if ABSOLUTE_POS >= all {
        terminate!();
    }
    let block =
        Block { first: ABSOLUTE_POS - ABSOLUTE_POS % len, own: ABSOLUTE_POS % len, len, all };
    let (start, half, zero) = (ABSOLUTE_POS / padded * n, len / 2, F::new(0.0));
    // The band's entry above the block's middle row. The last row's is zero.
    let middle = block.first % padded + half;
    let coupling =
        select(middle == 0, zero, bands[start + min(max(middle, 1usize.runtime()), n) - 1][1]);
    let rho = F::new(2.0) * coupling.abs();
    match comptime![stage] {
        Stage::Tear => {
            let own = bands[start + min(middle, n - 1)];
            lists[block.at(VALUES, 0usize)] =
                select(middle < n, own[0] - own[1].abs() - coupling.abs(), F::new(PADDING));
            vectors[ABSOLUTE_POS] = F::new(1.0);
        }
        Stage::Sort => {
            let (place, is_first) = (rank::<F>(lists, block, VALUES, false), block.own < half);
            let z = halves[block.first * half + half * (half - 1) + block.own];
            let scale = constant::<F>(core::f64::consts::FRAC_1_SQRT_2);
            lists[block.at(POLES, place)] = lists[block.at(VALUES, block.own)];
            lists[block.at(Z, place)] = select(is_first || coupling >= zero, z, -z) * scale;
            lists[block.at(SOURCES, place)] = F::cast_from(block.own as u32);
        }
        Stage::Deflate => {
            if block.own == 0 {
                deflate::<F>(lists, block, rho);
            }
        }
        Stage::Solve => solve::<F>(lists, block, rho, is_shader),
        Stage::Recompute => recompute::<F>(lists, block, rho, is_shader),
        Stage::Vectors => store_vector::<F>(lists, vectors, block, is_shader),
    }
}
