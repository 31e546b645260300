//! Where a PyTorch state dict keeps each tensor of a Burn module.

use super::slots::Slot;
use super::state_dict::{Found, StateDict};
use super::values::transposed;
use super::{corners, recurrent, whitening};

const PROJECTIONS: [&str; 3] = ["query", "key", "value"];

fn whitens(module: &str) -> bool {
    ["ComplexBatchNorm", "ComplexLayerNorm", "ComplexGroupNorm", "ComplexInstanceNorm"]
        .contains(&module)
}

/// The places of the values of `slot`, in the order of its shape.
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
        ([.., "SpectralConv", "ComplexParam"], [module @ .., "weight", part])
            if dict.has(module, "weights1") =>
        {
            corners::joined(dict, module, part, shape)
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
        // A file may also name each gate or projection as Burn does.
        (_, [module @ .., field]) if recurrent::is_gate(slot) && !dict.has(module, field) => {
            recurrent::gate(dict, slot)
        }
        ([.., "MultiHeadAttention", "Linear"], [module @ .., layer, field])
            if !dict.has(&path[..path.len() - 1], field) =>
        {
            match PROJECTIONS.iter().position(|name| name == layer) {
                Some(index) => block(dict, module, &format!("in_proj_{field}"), slot, [index, 3]),
                None => block(dict, &[module, &["out_proj"]].concat(), field, slot, [0, 1]),
            }
        }
        (_, [module @ .., "weight"]) if slot.is_linear_weight() => {
            block(dict, module, "weight", slot, [0, 1])
        }
        // PyTorch's may span several axes, which Burn's take as one.
        ([.., "LayerNorm" | "RmsNorm"], [module @ .., field]) => {
            let field = real_field(owners, field);
            let axes = dict
                .shape(module, field)
                .filter(|axes| shape[..] == [axes.iter().product::<usize>()]);
            dict.real(module, field, &axes.map_or_else(|| shape.clone(), Vec::from))
        }
        (_, [module @ .., field]) => dict.real(module, real_field(owners, field), shape),
        (_, []) => Err("a bare parameter has no name; put it in a module".into()),
    }
}

/// The weight or the bias of a `Linear`, as block `index` of the `count` that a tensor joins along its outputs.
pub(super) fn block(
    dict: &mut StateDict,
    module: &[&str],
    field: &str,
    slot: &Slot,
    [index, count]: [usize; 2],
) -> Found {
    let mut shape: Vec<_> = slot.shape.iter().rev().copied().collect();
    shape[0] *= count;
    let places = dict.real(module, field, &shape)?;
    let len = places.len() / count;
    let own = &places[index * len..][..len];
    Ok(if slot.is_linear_weight() { transposed(own, slot.shape[0]) } else { own.into() })
}

/// PyTorch's name for a field of real values.
fn real_field<'a>(owners: &[&str], field: &'a str) -> &'a str {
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
