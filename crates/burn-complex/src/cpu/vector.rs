//! What transforms and transposing copies ask of an instruction set, beyond `pulp`'s arithmetic.

use bytemuck::{cast, cast_slice_mut, pod_read_unaligned};
use pulp::Simd;
use pulp::x86::{V3, V4};

/// The floats in the widest vector.
pub const MOST_LANES: usize = 16;

/// A vector of f32.
pub type Vector<S> = <S as Simd>::f32s;

/// A square matrix of floats to transpose. Only the first `F32_LANES` vectors are used.
pub type Square<S> = [Vector<S>; MOST_LANES];

/// AVX2 or AVX-512.
pub trait Isa: Simd {
    /// Swaps the rows and the columns.
    fn transpose(self, rows: &mut Square<Self>);

    /// Deinterleaves `first` followed by `second`, into the even-indexed and the odd-indexed floats.
    fn unzip(self, first: Vector<Self>, second: Vector<Self>) -> [Vector<Self>; 2];

    /// Compiles `body` for this instruction set. `body` and all that it calls must be `#[inline(always)]`.
    #[inline(never)]
    fn run(self, body: impl FnOnce()) {
        Simd::vectorize(self, body);
    }

    /// Loads a vector from the start of `floats`, padded with zeros if the slice is shorter.
    #[inline(always)]
    fn load(self, floats: &[f32]) -> Vector<Self> {
        match floats.get(..Self::F32_LANES) {
            Some(whole) => pod_read_unaligned(bytemuck::cast_slice(whole)),
            None => self.partial_load_f32s(floats),
        }
    }

    /// Stores `vector` at the start of `floats`, truncated if the slice is shorter.
    #[inline(always)]
    fn store(self, floats: &mut [f32], vector: Vector<Self>) {
        match floats.get_mut(..Self::F32_LANES) {
            Some(whole) => whole.copy_from_slice(cast_slice_mut(&mut [vector])),
            None => self.partial_store_f32s(floats, vector),
        }
    }
}

impl Isa for V3 {
    #[inline(always)]
    fn unzip(self, first: Vector<Self>, second: Vector<Self>) -> [Vector<Self>; 2] {
        let (avx, a, b) = (self.avx, cast(first), cast(second));
        // AVX shuffles cannot cross 128-bit halves, so regroup the halves first.
        let low = avx._mm256_permute2f128_ps::<0x20>(a, b);
        let high = avx._mm256_permute2f128_ps::<0x31>(a, b);
        cast([avx._mm256_shuffle_ps::<0x88>(low, high), avx._mm256_shuffle_ps::<0xdd>(low, high)])
    }

    #[inline(always)]
    fn transpose(self, rows: &mut Square<Self>) {
        let avx = self.avx;
        for _ in 0..2 {
            let before = *rows;
            for first in [0, 1, 4, 5] {
                let (a, b) = (cast(before[first]), cast(before[first + 2]));
                rows[first + first % 4] = cast(avx._mm256_unpacklo_ps(a, b));
                rows[first + first % 4 + 1] = cast(avx._mm256_unpackhi_ps(a, b));
            }
        }
        // Each 4×4 quarter is transposed. Swapping the two off-diagonal quarters completes the transpose.
        for first in 0..4 {
            let (a, b) = (cast(rows[first]), cast(rows[first + 4]));
            rows[first] = cast(avx._mm256_permute2f128_ps::<0x20>(a, b));
            rows[first + 4] = cast(avx._mm256_permute2f128_ps::<0x31>(a, b));
        }
    }
}

impl Isa for V4 {
    #[inline(always)]
    fn unzip(self, first: Vector<Self>, second: Vector<Self>) -> [Vector<Self>; 2] {
        const EVEN: [u32; 16] = [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30];
        const ODD: [u32; 16] = [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31];
        let (avx, a, b) = (self.avx512f, cast(first), cast(second));
        cast([
            avx._mm512_permutex2var_ps(a, cast(EVEN), b),
            avx._mm512_permutex2var_ps(a, cast(ODD), b),
        ])
    }

    #[inline(always)]
    fn transpose(self, rows: &mut Square<Self>) {
        const LOW: [u32; 16] = [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23];
        const HIGH: [u32; 16] = [8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31];
        // Each perfect shuffle rotates a float's 8-bit (row, column) index by one bit, so four transpose it.
        for _ in 0..4 {
            let before = *rows;
            for first in 0..8 {
                let (a, b) = (cast(before[first]), cast(before[first + 8]));
                rows[2 * first] = cast(self.avx512f._mm512_permutex2var_ps(a, cast(LOW), b));
                rows[2 * first + 1] = cast(self.avx512f._mm512_permutex2var_ps(a, cast(HIGH), b));
            }
        }
    }
}
