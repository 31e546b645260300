//! The weights of the original Fourier neural operator: `weights1`, `weights2` and so on, one for each corner of
//! the spectrum.

use super::state_dict::{Found, StateDict};

/// One part of the weight of a `SpectralConv`, whose frequencies rise from the negative ones.
///
/// Every axis of the grid but the last has both signs. Counting the corners from zero, bit `k` is set for the
/// negative frequencies of axis `k`.
pub(super) fn joined(dict: &mut StateDict, layer: &[&str], part: &str, shape: &[usize]) -> Found {
    let (signed, mut corner_shape) = (2..shape.len() - 1, shape.to_vec());
    corner_shape[signed.clone()].iter_mut().for_each(|len| *len /= 2);
    // Ask for every corner before returning an error, so that none is also reported as unused.
    let corners: Vec<_> = (1..=1 << signed.len())
        .map(|number| dict.complex(layer, &format!("weights{number}"), part, &corner_shape))
        .collect();
    let corners = corners.into_iter().collect::<Result<Vec<_>, _>>()?;
    let place = |mut rest: usize| {
        let (mut corner, mut at, mut stride) = (0, 0, 1);
        for (axis, &len) in corner_shape.iter().enumerate().rev() {
            let index = rest % shape[axis];
            if signed.contains(&axis) && index < len {
                corner |= 1 << (axis - signed.start);
            }
            (rest, at, stride) = (rest / shape[axis], at + index % len * stride, stride * len);
        }
        corners[corner][at]
    };
    Ok((0..shape.iter().product()).map(place).collect())
}
