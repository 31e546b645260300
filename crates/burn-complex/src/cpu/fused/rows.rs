//! Moves a block's values between registers and strided memory. Short rows move several at a time.

use crate::cpu::{CpuFloat, total};

/// Fills `piece` with rows of `len` floats, given the strides within a row and between rows.
#[inline(always)]
pub(super) fn gather<F: CpuFloat>(
    piece: &mut [F],
    len: usize,
    data: &[F],
    [along, across]: [usize; 2],
) {
    if piece.len() == len || across == along * len {
        return gather_row(piece, data, along);
    }
    macro_rules! short {
        ($len:literal) => {
            for (row, floats) in piece.as_chunks_mut::<$len>().0.iter_mut().enumerate() {
                match along {
                    0 => *floats = [data[row * across]; $len],
                    1 => floats.copy_from_slice(&data[row * across..][..$len]),
                    _ => (0..$len).for_each(|at| floats[at] = data[row * across + at * along]),
                }
            }
        };
    }
    match len {
        // A vector loop's set-up would take longer than these rows.
        2 => short!(2),
        3 => short!(3),
        4 => short!(4),
        5 => short!(5),
        6 => short!(6),
        7 => short!(7),
        8 => short!(8),
        _ => {
            for (row, floats) in piece.chunks_exact_mut(len).enumerate() {
                gather_row(floats, &data[row * across..], along);
            }
        }
    }
}

#[inline(always)]
fn gather_row<F: CpuFloat>(row: &mut [F], data: &[F], stride: usize) {
    let last = row.len() - 1;
    match stride {
        0 => row.fill(data[0]),
        1 => row.copy_from_slice(&data[..=last]),
        2 => {
            for (float, pair) in row.iter_mut().zip(data.as_chunks::<2>().0) {
                *float = pair[0];
            }
            row[last] = data[2 * last];
        }
        _ => row.iter_mut().enumerate().for_each(|(at, float)| *float = data[at * stride]),
    }
}

/// Adds rows of `len` terms to the sums, whose stride within a row is zero or one.
#[inline(always)]
pub(super) fn add<F: CpuFloat>(
    sums: &mut [f64],
    len: usize,
    terms: &[F],
    [along, across]: [usize; 2],
) {
    let len = if across == along * len { terms.len() } else { len };
    macro_rules! short {
        ($($len:literal),*) => {
            match len {
                $($len if along == 0 => {
                    for (row, terms) in terms.as_chunks::<$len>().0.iter().enumerate() {
                        sums[row * across] += total(terms).elem::<f64>();
                    }
                    return;
                })*
                _ => {}
            }
        };
    }
    short!(2, 3, 4, 5, 6, 7, 8);
    for (row, terms) in terms.chunks_exact(len).enumerate() {
        let sums = &mut sums[row * across..];
        match along {
            0 => sums[0] += total(terms).elem::<f64>(),
            _ => sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term.elem::<f64>()),
        }
    }
}
