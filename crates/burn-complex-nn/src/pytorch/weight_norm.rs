//! `weight_norm`, which stores a weight as a length `g` and a direction `v`: `w = g·v / ‖v‖`.

use burn_complex::contract::dtype::working_dtype;
use burn_complex::io::{Array, Numbers};

use super::values::{array, scalar_shape, scalars};

/// If `name` is that of a length, the names of its direction and of the weight.
pub(super) fn names(name: &str) -> Option<[String; 2]> {
    if let Some(weight) = name.strip_suffix("_g") {
        return Some([format!("{weight}_v"), weight.into()]);
    }
    let list = name.strip_suffix(".original0")?;
    let (layer, field) = list.rsplit_once("parametrizations.")?;
    Some([format!("{list}.original1"), format!("{layer}{field}")])
}

/// Whether the two arrays can be a length and a direction. The norm runs over the axes where the length has size 1.
pub(super) fn fits(length: &Array, direction: &Array) -> bool {
    let axes = length.shape.iter().zip(&direction.shape);
    [0, direction.shape.len()].contains(&length.shape.len())
        && axes.clone().all(|(own, other)| *own == 1 || own == other)
        && length.shape.iter().filter(|&&len| len != 1).count() <= 1
        && length.numbers == Numbers::Real
        && direction.scalars.dtype.is_float()
}

/// Which length each scalar of the direction has, and the norm of `values` for each length.
fn norms(length: &Array, direction: &Array, values: &[f64]) -> (Vec<usize>, Vec<f64>) {
    let mut squares = vec![0.0; length.scalars.num_elements()];
    let kept = length.shape.iter().position(|&len| len != 1).unwrap_or_default();
    let run: usize = scalar_shape(direction).iter().skip(kept + 1).product();
    let groups: Vec<_> = (0..values.len()).map(|at| at / run % squares.len()).collect();
    groups.iter().zip(values).for_each(|(&group, value)| squares[group] += value * value);
    (groups, squares.into_iter().map(f64::sqrt).collect())
}

pub(super) fn weight(length: &Array, direction: &Array) -> Array {
    let (g, v) = (scalars(length), scalars(direction));
    let (groups, norms) = norms(length, direction, &v);
    let w = groups.into_iter().zip(v).map(|(group, v)| g[group] * v / norms[group]).collect();
    array(direction.numbers, &direction.shape, w, working_dtype(direction.scalars.dtype))
}

/// The length and the direction of `weight`, in the shapes of the old ones.
pub(super) fn split(weight: &Array, length: &Array, direction: &Array) -> [Array; 2] {
    let (w, dtype) = (scalars(weight), weight.scalars.dtype);
    let (groups, g) = norms(length, direction, &w);
    // PyTorch would divide a direction of zeros by zero.
    let pick = |((group, new), old): ((usize, f64), f64)| if g[group] == 0.0 { old } else { new };
    let v = groups.into_iter().zip(w).zip(scalars(direction)).map(pick).collect();
    [array(Numbers::Real, &length.shape, g, dtype), array(weight.numbers, &weight.shape, v, dtype)]
}
