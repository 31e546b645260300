//! The whitening norms of other libraries.

use super::state_dict::{Found, StateDict};
use super::values::transposed;

/// Which library's naming a norm follows in the file.
enum Names {
    Ours,
    /// One tensor for each of this crate's, but a symmetric matrix is ordered `(rr, ii, ri)`.
    ComplexPyTorch,
    /// One vector for each column of this crate's tensors.
    Dccrn,
}

fn names(dict: &StateDict, norm: &[&str]) -> Result<Names, String> {
    if let Some([2, 2, _, ..]) = dict.shape(norm, "weight") {
        return Err(format!(
            "{:?} is a full 2×2 matrix for each feature, as in complextorch, but the module's norm \
             holds a symmetric one; load it into a module of your own",
            dict.name(norm, "weight")
        ));
    }
    Ok(if dict.has(norm, "running_covar") {
        Names::ComplexPyTorch
    } else if dict.has(norm, "Wrr") || dict.has(norm, "RVrr") {
        Names::Dccrn
    } else {
        Names::Ours
    })
}

/// The scale or a running statistic, with a row for each feature.
pub(super) fn table(dict: &mut StateDict, norm: &[&str], field: &str, shape: &[usize]) -> Found {
    match (names(dict, norm)?, field) {
        (Names::ComplexPyTorch, "gamma") => reordered(dict.real(norm, "weight", shape)),
        (Names::ComplexPyTorch, "running_covariance") => {
            reordered(dict.real(norm, "running_covar", shape))
        }
        (Names::Dccrn, "gamma") => columns(dict, norm, &["Wrr", "Wri", "Wii"], shape[0]),
        (Names::Dccrn, "running_mean") => columns(dict, norm, &["RMr", "RMi"], shape[0]),
        (Names::Dccrn, "running_covariance") => {
            columns(dict, norm, &["RVrr", "RVri", "RVii"], shape[0])
        }
        _ => dict.real(norm, field, shape),
    }
}

/// One part of the complex shift.
pub(super) fn shift(
    dict: &mut StateDict,
    norm: &[&str],
    field: &str,
    part: &str,
    shape: &[usize],
) -> Found {
    match names(dict, norm)? {
        Names::Ours => dict.complex(norm, field, part, shape),
        Names::ComplexPyTorch => dict.complex(norm, "bias", part, shape),
        Names::Dccrn => dict.real(norm, if part == "re" { "Br" } else { "Bi" }, shape),
    }
}

fn reordered(rows: Found) -> Found {
    Ok(rows?.chunks(3).flat_map(|row| [row[0], row[2], row[1]]).collect())
}

fn columns(dict: &mut StateDict, norm: &[&str], fields: &[&str], features: usize) -> Found {
    // Read every field before returning an error, so that none is also reported as unused.
    let columns: Vec<_> = fields.iter().map(|field| dict.real(norm, field, &[features])).collect();
    Ok(transposed(&columns.into_iter().collect::<Result<Vec<_>, _>>()?.concat(), features))
}
