//! Householder's reduction of a Hermitian matrix to a real tridiagonal one, at one launch for each column.
//!
//! A launch applies the last reflection to the rows that are left, and multiplies them by the next one's vector
//! as it goes. Every cube works that vector out for itself, which saves a launch.

use cubecl::prelude::*;

use crate::kernel::Revision;
use crate::kernel::complex::{Pair, Value, constant};

/// The rows of a cube.
pub(super) const ROWS: usize = 8;
/// Sums over a cube are taken in groups of this many threads.
pub(super) const GROUP: usize = 16;

/// The sum of `terms[row]` over all threads, for each of `rows`. Afterwards [`total`] reads them.
#[cube]
fn add_up<F: Float>(
    shared: &mut SharedMemory<Pair<F>>,
    terms: &Array<Pair<F>>,
    #[comptime] rows: usize,
    #[comptime] threads: usize,
) {
    let thread = UNIT_POS as usize;
    sync_cube();
    #[unroll]
    for row in 0..rows {
        shared[comptime![row * threads] + thread] = terms[row];
    }
    sync_cube();
    if thread < comptime![rows * GROUP] {
        let first = thread / GROUP * threads + thread % GROUP;
        let mut sum = shared[first];
        #[unroll]
        for group in 1..comptime![threads / GROUP] {
            sum += shared[first + comptime![group * GROUP]];
        }
        shared[first] = sum;
    }
    sync_cube();
}

#[cube]
fn total<F: Float>(
    shared: &SharedMemory<Pair<F>>,
    row: usize,
    #[comptime] threads: usize,
) -> Value<F> {
    let mut sum = shared[row * threads];
    #[unroll]
    for at in 1..GROUP {
        sum += shared[row * threads + at];
    }
    Value::<F>::from_pair(sum)
}

/// The last reflection's update, `A − v·wᴴ − w·vᴴ`. Before the first there is none, and `v` and `w` are zero.
#[derive(CubeType, Clone, Copy)]
struct Pending<F: Float> {
    step: usize,
    /// Where `v` and `A·v` start.
    vector: usize,
    product: usize,
    /// `w` is `tau·A·v − shift·v`.
    tau: Value<F>,
    shift: F,
}

#[cube]
impl<F: Float> Pending<F> {
    fn at(
        self,
        vectors: &Array<Pair<F>>,
        products: &Array<Pair<F>>,
        place: usize,
    ) -> (Value<F>, Value<F>) {
        let stored = Value::<F>::from_pair(vectors[self.vector + place]);
        let v = stored.replaced_if(place == self.step, Value::<F>::real(F::new(1.0)));
        let w = Value::<F>::from_pair(products[self.product + place])
            .times(self.tau)
            .minus(v.scaled(self.shift));
        (v.kept_if(self.step > 0), w.kept_if(self.step > 0))
    }
}

#[cube]
fn updated<F: Float>(
    entry: Pair<F>,
    v_row: Value<F>,
    w_row: Value<F>,
    v: Value<F>,
    w: Value<F>,
) -> Value<F> {
    Value::<F>::from_pair(entry).minus(v_row.times(w.conj()).plus(w_row.times(v.conj())))
}

/// Row `step` of `vectors` gets zeros, then `1 / τ` in place of the vector's leading one, and then the rest of
/// it. `products` has two rows, which take turns. `bands` gets the diagonal, and the band beside it.
/// `columns` has a row of scratch for each cube.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn reduce_column<F: Float>(
    matrix: &mut Array<Pair<F>>,
    vectors: &mut Array<Pair<F>>,
    products: &mut Array<Pair<F>>,
    bands: &mut Array<Pair<F>>,
    columns: &mut Array<Pair<F>>,
    n: usize,
    step: usize,
    strips: usize,
    count: usize,
    #[comptime] threads: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let (index, strip, thread) = (CUBE_POS / strips, CUBE_POS % strips, UNIT_POS as usize);
    if index >= count {
        terminate!();
    }
    let (pivot_row, next) = ((index * n + step) * n, step + 1);
    let mut shared = SharedMemory::<Pair<F>>::new(comptime![ROWS * threads]);
    let mut sums = Array::<Pair<F>>::new(ROWS);
    let (zero, one) = (Value::<F>::zero(), Value::<F>::real(F::new(1.0)));

    let (vector, product) =
        (select(step > 0, pivot_row - n, pivot_row), (2 * index + next % 2) * n);
    let bare = Pending::<F> { step, vector, product, tau: one, shift: F::new(0.0) };
    sums[0] = zero.pair();
    for place in range_stepped(step + thread, n, threads) {
        let (v, image) = bare.at(vectors, products, place);
        sums[0] += v.conj().times(image).pair();
    }
    add_up::<F>(&mut shared, &sums, 1usize, threads);
    let tau = Value::<F>::from_pair(vectors[vector + step]).recip();
    let shift = F::new(0.5) * tau.power() * total::<F>(&shared, 0usize, threads).re;
    let pending = Pending::<F> { step, vector, product, tau, shift };
    let (v_pivot, w_pivot) = pending.at(vectors, products, step);

    // Where the rank runs out, the column is all rounding error, which changes with a compiler's choice of fused
    // operations. The reflection is unitary only if one evaluation gives its head, its norm and its vector.
    let column = CUBE_POS * n;
    sums[0] = zero.pair();
    sums[1] = zero.pair();
    for place in range_stepped(next + thread, n, threads) {
        let (v, w) = pending.at(vectors, products, place);
        let entry = updated::<F>(matrix[pivot_row + place], v_pivot, w_pivot, v, w).conj();
        columns[column + place] = entry.pair();
        sums[0] += Value::<F>::real(entry.power()).pair();
        sums[1] += entry.kept_if(place == next).pair();
    }
    add_up::<F>(&mut shared, &sums, 2usize, threads);
    let energy = total::<F>(&shared, 0usize, threads).re;
    let head = total::<F>(&shared, 1usize, threads);
    // The matrix has a norm of one at most. A column whose squares could underflow counts as zero.
    let bytes = F::type_size();
    let is_zero = energy < constant::<F>(comptime![if bytes == 8 { 1e-200 } else { 1e-28 }]);
    let image =
        select(is_zero, F::new(0.0), select(head.re < F::new(0.0), energy.sqrt(), -energy.sqrt()));
    let inverse = head.minus(Value::<F>::real(image)).recip().kept_if(!is_zero);
    let weight = inverse.scaled(-image).replaced_if(is_zero, Value::<F>::real(F::new(0.5)));
    if strip == 0 {
        for place in range_stepped(thread, next, threads) {
            vectors[pivot_row + place] = zero.pair();
        }
        if thread == 0 {
            let entry = updated::<F>(matrix[pivot_row + step], v_pivot, w_pivot, v_pivot, w_pivot);
            bands[index * n + step] = Value::<F>::new(entry.re, image).pair();
        }
    }

    let first = next + strip * ROWS;
    let mut of_rows = Sequence::<Value<F>>::new();
    #[unroll]
    for row in 0..ROWS {
        let (v, w) = pending.at(vectors, products, min(first + row, n - 1));
        of_rows.push(v);
        of_rows.push(w);
        sums[row] = zero.pair();
    }
    for place in range_stepped(next + thread, n, threads) {
        let (v, w) = pending.at(vectors, products, place);
        let own = Value::<F>::from_pair(columns[column + place]).times(inverse);
        // Compilers cannot move a load past a store that may alias it, so the loads come first.
        let mut entries = Sequence::<Pair<F>>::new();
        #[unroll]
        for row in 0..ROWS {
            entries.push(matrix[(index * n + min(first + row, n - 1)) * n + place]);
        }
        #[unroll]
        for row in 0..ROWS {
            let entry = updated::<F>(
                entries[row],
                of_rows[comptime![2 * row]],
                of_rows[comptime![2 * row + 1]],
                v,
                w,
            );
            sums[row] += entry.times(own.replaced_if(place == next, one)).pair();
            if first + row < n {
                matrix[(index * n + first + row) * n + place] = entry.pair();
            }
        }
        if strip == 0 {
            vectors[pivot_row + place] = own.replaced_if(place == next, weight).pair();
        }
    }
    add_up::<F>(&mut shared, &sums, ROWS, threads);
    if thread < ROWS && first + thread < n {
        products[(2 * index + step % 2) * n + first + thread] =
            total::<F>(&shared, thread, threads).pair();
    }
}
