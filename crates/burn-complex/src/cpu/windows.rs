//! Pooling and its adjoint. Each row of outputs gathers its own terms, so tasks share nothing.

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use num_complex::{Complex, Complex64};

use super::CpuFloat;
use super::fill::TASK_LEN;
use super::strided::{Source, write, write_items};
use crate::plan::storage::{Format, Storage};
use crate::plan::windows::{Pooled, Sliding};

/// Returns packed `[outer, rows, between, columns]` results. A second input holds the ranks, or for the adjoint
/// the chosen positions.
pub(crate) fn slide<F: CpuFloat>(
    sliding: Sliding,
    inputs: &[Source<F>],
    formats: &[Format],
    [outer, between]: [usize; 2],
) -> Vec<Storage<Vec<F>>> {
    let (Sliding { slides, pooled, is_adjoint }, [_, [rows, columns]]) = (sliding, sliding.sizes());
    let terms = |axis: usize, len: usize| -> Vec<_> {
        let of =
            |at| if is_adjoint { slides[axis].covering(at) } else { slides[axis].covered_by(at) };
        (0..len).map(of).collect()
    };
    let (down, across) = (terms(0, rows), terms(1, columns));
    let (gain, windows_across) = (sliding.gain(), slides[1].count());
    let position = |row: usize, column: usize| F::from_elem((row * slides[1].len + column) as i32);

    let items: Vec<_> = formats.iter().map(|&format| (format, between * columns)).collect();
    let at_once = TASK_LEN.div_ceil(between * columns);
    let state = || (Vec::new(), Vec::new());
    write_items(&items, [outer * rows, at_once], state, |(origins, sums), lines, targets| {
        let sources = [&inputs[0], &inputs[inputs.len() - 1]];
        let (value, other) = (sources[0].reader(), sources[1].reader());
        let (mut at, mut image, mut row) = (0, lines.start / rows, lines.start % rows);
        for line in lines.clone() {
            if row == 0 || line == lines.start {
                origins.clear();
                let own = image * between..(image + 1) * between;
                origins.extend(own.map(|index| sources.map(|source| source.origin(index))));
            }
            for &[of_values, of_other] in origins.iter() {
                if is_adjoint && pooled == Pooled::Greatest {
                    // Each window adds to the position that it chose, or to a spare sum if that is in another row.
                    sums.clear();
                    sums.resize(columns + 1, Complex64::ZERO);
                    for y in down[row].clone() {
                        for place in (0..windows_across).map(|x| [y, x]) {
                            let chosen = other(of_other, place).re.elem::<f64>() as usize;
                            let z = value(of_values, place);
                            sums[chosen.wrapping_sub(row * columns).min(columns)] +=
                                Complex64::new(z.re.elem(), z.im.elem());
                        }
                    }
                    for (at, sum) in (at..).zip(&sums[..columns]) {
                        write(
                            &mut targets[0],
                            at,
                            Complex::new(F::from_elem(sum.re), F::from_elem(sum.im)),
                        );
                    }
                    at += columns;
                    continue;
                }
                for xs in &across {
                    let (ys, mut sum) = (down[row].clone(), Complex64::ZERO);
                    let mut add = |z: Complex<F>| sum += Complex64::new(z.re.elem(), z.im.elem());
                    // Plain loops are several times faster than a flattened iterator.
                    macro_rules! each {
                        (|$place:ident| $visit:expr) => {
                            for y in ys.clone() {
                                for $place in xs.clone().map(|x| [y, x]) {
                                    $visit
                                }
                            }
                        };
                    }
                    match pooled {
                        Pooled::Mean => each!(|place| add(value(of_values, place))),
                        Pooled::Greatest => {
                            let mut best = (-F::one(), [ys.start, xs.start]);
                            each!(|place| {
                                let rank = other(of_other, place).re;
                                best = select_unpredictable(rank > best.0, (rank, place), best);
                            });
                            write(&mut targets[0], at, value(of_values, best.1));
                            write(&mut targets[1], at, position(best.1[0], best.1[1]).into());
                            at += 1;
                            continue;
                        }
                        Pooled::All => {
                            ys.for_each(|y| add(value(of_values, [y, row - y * slides[0].stride])))
                        }
                    }
                    let [re, im] = [sum.re, sum.im].map(|part| F::from_elem(part * gain));
                    write(&mut targets[0], at, Complex::new(re, im));
                    at += 1;
                }
            }
            (image, row) = if row + 1 == rows { (image + 1, 0) } else { (image, row + 1) };
        }
    })
}
