//! Where a PyTorch state dict keeps each tensor of a Burn module.

use super::array::transposed;
use super::slots::Slot;
use super::state_dict::{Found, StateDict};
use super::{recurrent, whitening};

fn whitens(module: &str) -> bool {
    ["ComplexBatchNorm", "ComplexLayerNorm", "ComplexGroupNorm", "ComplexInstanceNorm"]
        .contains(&module)
}

/// The values for `slot`, in the order of its shape.
pub(super) fn find(dict: &mut StateDict, slot: &Slot) -> Found {
    let Slot { path, owners, shape } = slot;
    if let Some((module, name)) = recurrent::in_stack(slot) {
        return dict.real(module, &name, shape);
    }
    match (&owners[..], &path[..]) {
        ([.., "ComplexParam"], [module @ .., "weight", part]) if slot.is_linear_weight() => {
            let rows = dict.complex(module, "weight", part, &[shape[1], shape[0]])?;
            Ok(transposed(&rows, shape[0]))
        }
        ([.., norm, "ComplexParam"], [module @ .., field, part]) if whitens(norm) => {
            whitening::shift(dict, module, field, part, shape)
        }
        ([.., norm], [module @ .., field]) if whitens(norm) => {
            whitening::table(dict, module, field, shape)
        }
        ([.., "ComplexParam"], [module @ .., field, part]) => {
            dict.complex(module, field, part, shape)
        }
        // A file may also name each gate as Burn does.
        ([.., "Lstm" | "Gru" | "Rnn", "GateController", "Linear"], [module @ .., field])
            if !dict.has(module, field) =>
        {
            recurrent::gate(dict, slot)
        }
        (_, [module @ .., "weight"]) if slot.is_linear_weight() => {
            Ok(transposed(&dict.real(module, "weight", &[shape[1], shape[0]])?, shape[0]))
        }
        (_, [module @ .., field]) => dict.real(module, real_field(owners, field), shape),
        (_, []) => Err("a bare parameter has no name; put it in a module".into()),
    }
}

/// PyTorch's name for a field of real values.
pub(super) fn real_field<'a>(owners: &[&str], field: &'a str) -> &'a str {
    let renames = matches!(
        owners,
        [
            ..,
            "BatchNorm"
                | "LayerNorm"
                | "GroupNorm"
                | "InstanceNorm"
                | "RmsNorm"
                | "ComplexRmsNorm"
                | "PRelu"
        ]
    );
    match field {
        "gamma" | "alpha" if renames => "weight",
        "beta" if renames => "bias",
        other => other,
    }
}
