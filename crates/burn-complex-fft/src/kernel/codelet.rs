//! Short DFTs as straight-line code. The recursion happens while the kernel is expanded, and
//! leaves only arithmetic on registers.

use cubecl::prelude::*;

use super::complex::{Value, constant};
use crate::formula::roots::root;

/// How a composite length splits into `outer` transforms of `inner` points, and the reverse.
#[derive(Clone, Copy)]
struct Split {
    outer: usize,
    inner: usize,
    /// Whether the factors are coprime, which allows Good–Thomas indexing and so needs no twiddles.
    coprime: bool,
}

impl Split {
    /// For a prime, `inner` is one.
    fn of(n: usize) -> Self {
        let prime = (2..=n).find(|&factor| n.is_multiple_of(factor)).unwrap_or(1);
        let power = (1..=n.ilog2())
            .map(|k| prime.pow(k))
            .take_while(|&p| n.is_multiple_of(p))
            .last()
            .unwrap_or(1);
        let outer = match n {
            _ if power < n => power,
            _ if prime == 2 && n > 4 => 4,
            _ => prime,
        };
        Self { outer, inner: n / outer, coprime: power < n }
    }

    /// The input that is point `point` of inner transform `row`.
    fn input(self, row: usize, point: usize) -> usize {
        let first = if self.coprime { row * self.inner } else { row };
        (first + point * self.outer) % (self.outer * self.inner)
    }

    /// Where bin `bin` lies among the outer transforms' results.
    fn output(self, bin: usize) -> usize {
        bin % self.inner * self.outer
            + if self.coprime { bin % self.outer } else { bin / self.inner }
    }
}

/// The forward DFT of `n` values.
#[cube]
pub(super) fn dft<F: Float>(x: Sequence<Value<F>>, #[comptime] n: usize) -> Sequence<Value<F>> {
    if comptime![n == 1] {
        x
    } else if comptime![n == 2] {
        let mut bins = Sequence::<Value<F>>::new();
        bins.push(x[0].plus(x[1]));
        bins.push(x[0].minus(x[1]));
        bins
    } else if comptime![Split::of(n).inner == 1] {
        odd_prime::<F>(x, n)
    } else {
        composite::<F>(x, n)
    }
}

#[cube]
fn composite<F: Float>(x: Sequence<Value<F>>, #[comptime] n: usize) -> Sequence<Value<F>> {
    let split = comptime![Split::of(n)];
    let mut rows = Sequence::<Value<F>>::new();
    #[unroll]
    for row in 0..split.outer {
        let mut points = Sequence::<Value<F>>::new();
        #[unroll]
        for point in 0..split.inner {
            points.push(x[comptime![split.input(row, point)]]);
        }
        let bins = dft::<F>(points, split.inner);
        #[unroll]
        for bin in 0..split.inner {
            rows.push(rotate::<F>(
                bins[bin],
                comptime![if split.coprime { 0 } else { row * bin }],
                n,
            ));
        }
    }

    let mut columns = Sequence::<Value<F>>::new();
    #[unroll]
    for column in 0..split.inner {
        let mut points = Sequence::<Value<F>>::new();
        #[unroll]
        for row in 0..split.outer {
            points.push(rows[comptime![row * split.inner + column]]);
        }
        let bins = dft::<F>(points, split.outer);
        #[unroll]
        for bin in 0..split.outer {
            columns.push(bins[bin]);
        }
    }

    let mut bins = Sequence::<Value<F>>::new();
    #[unroll]
    for bin in 0..n {
        bins.push(columns[comptime![split.output(bin)]]);
    }
    bins
}

/// Multiplies by `exp(−2πi·k/n)`. The root's larger part is factored out, so that a compiler can merge that
/// multiplication into the following sums as fused multiply-adds.
#[cube]
pub(super) fn rotate<F: Float>(
    z: Value<F>,
    #[comptime] k: usize,
    #[comptime] n: usize,
) -> Value<F> {
    let w = comptime![root(k, n)];
    if comptime![k.is_multiple_of(n)] {
        z
    } else if comptime![4 * k == n] {
        Value::<F>::new(z.im, -z.re)
    } else if comptime![w.re.abs() >= w.im.abs()] {
        let slope = constant::<F>(comptime![w.im / w.re]);
        Value::<F>::new(z.re - slope * z.im, z.im + slope * z.re)
            .scaled(constant::<F>(comptime![w.re]))
    } else {
        let slope = constant::<F>(comptime![w.re / w.im]);
        Value::<F>::new(slope * z.re - z.im, slope * z.im + z.re)
            .scaled(constant::<F>(comptime![w.im]))
    }
}

/// The DFT of an odd prime length. Points `j` and `n − j` have the same cosine and opposite sines, as do bins
/// `k` and `n − k`, so a quarter of the products suffice.
#[cube]
fn odd_prime<F: Float>(x: Sequence<Value<F>>, #[comptime] n: usize) -> Sequence<Value<F>> {
    let half = comptime![n / 2];
    let mut sums = Sequence::<Value<F>>::new();
    let mut differences = Sequence::<Value<F>>::new();
    #[unroll]
    for j in 0..half {
        let (point, mirror) = (x[comptime![j + 1]], x[comptime![n - 1 - j]]);
        sums.push(point.plus(mirror));
        differences.push(point.minus(mirror));
    }

    let mut bins = Sequence::<Value<F>>::new();
    let mut mirrors = Sequence::<Value<F>>::new();
    bins.push(x[0].plus(weighted_sum::<F>(&sums, half, 0usize, n, false)));
    #[unroll]
    for k in 0..half {
        let even = x[0].plus(weighted_sum::<F>(&sums, half, comptime![k + 1], n, false));
        let odd = weighted_sum::<F>(&differences, half, comptime![k + 1], n, true);
        bins.push(Value::<F>::new(even.re - odd.im, even.im + odd.re));
        mirrors.push(Value::<F>::new(even.re + odd.im, even.im - odd.re));
    }
    #[unroll]
    for k in 0..half {
        bins.push(mirrors[comptime![half - 1 - k]]);
    }
    bins
}

/// `Σ terms[j − 1]·w` over `j = 1..=count`, with `w` the real or imaginary part of `exp(−2πi·jk/n)`.
#[cube]
fn weighted_sum<F: Float>(
    terms: &Sequence<Value<F>>,
    #[comptime] count: usize,
    #[comptime] k: usize,
    #[comptime] n: usize,
    #[comptime] imaginary: bool,
) -> Value<F> {
    let weight = comptime![if imaginary { root(count * k, n).im } else { root(count * k, n).re }];
    let term = terms[comptime![count - 1]].scaled(constant::<F>(weight));
    if comptime![count == 1] {
        term
    } else {
        weighted_sum::<F>(terms, comptime![count - 1], k, n, imaginary).plus(term)
    }
}

#[cfg(all(test, feature = "wgpu"))]
mod tests {
    use cubecl::wgpu::WgpuRuntime;
    use num_complex::Complex64;

    use super::*;

    #[cube(launch)]
    fn in_place(floats: &mut Array<f32>, #[comptime] n: usize) {
        let mut points = Sequence::<Value<f32>>::new();
        #[unroll]
        for point in 0..n {
            points.push(Value::<f32>::new(floats[2 * point], floats[2 * point + 1]));
        }
        let bins = dft::<f32>(points, n);
        #[unroll]
        for bin in 0..n {
            floats[2 * bin] = bins[bin].re;
            floats[2 * bin + 1] = bins[bin].im;
        }
    }

    /// Tested directly, because plans for a small device never use composite radices above 16.
    #[test]
    fn every_radix_matches_the_direct_sum() {
        let client = WgpuRuntime::client(&Default::default());
        for n in 2..=32 {
            let floats: Vec<_> = (0..2 * n).map(|at| (at * at % 17) as f32 - 8.0).collect();
            let buffer = client.create_from_slice(bytemuck::cast_slice(&floats));
            let array =
                burn_complex::contract::cube::bind(&buffer, burn_backend::DType::F32.into());
            in_place::launch::<WgpuRuntime>(
                &client,
                CubeCount::new_single(),
                CubeDim::new_single(),
                array,
                n,
            );

            let value = |floats: &[f32], at: usize| {
                Complex64::new(floats[2 * at].into(), floats[2 * at + 1].into())
            };
            let bins = client.read_one(buffer).expect("it can be read");
            let (mut error, mut size) = (0.0, 0.0);
            for bin in 0..n {
                let expected: Complex64 =
                    (0..n).map(|at| value(&floats, at) * root(at * bin, n)).sum();
                error += (value(bytemuck::cast_slice(&bins), bin) - expected).norm_sqr();
                size += expected.norm_sqr();
            }
            assert!((error / size).sqrt() < 1.5e-7, "{n}: {}", (error / size).sqrt());
        }
    }
}
