//! Recurrent layers. PyTorch has one tensor for each layer of a stack and each direction, where Burn has one for
//! each gate.

use super::convention::PartConvention;
use super::naming::block;
use super::slots::Slot;
use super::state_dict::{Found, StateDict};

/// Burn's gates, in the order in which PyTorch joins them.
fn gates_of(cell: &str) -> &'static [&'static str] {
    match cell {
        "Lstm" => &["input_gate", "forget_gate", "cell_gate", "output_gate"],
        "Gru" => &["reset_gate", "update_gate", "new_gate"],
        _ => &["gate"],
    }
}

/// The start of PyTorch's name for a field of a gate's transform.
fn stem(transform: &str, field: &str) -> String {
    format!("{field}_{}", if transform == "input_transform" { "ih" } else { "hh" })
}

/// The module and PyTorch's name for a parameter of this crate's `Lstm` or `Gru`.
pub(super) fn in_stack<'a>(slot: &'a Slot) -> Option<(&'a [&'a str], String)> {
    let ([.., "RecurrentLayer", "RecurrentWeights"], [module @ .., "layers", index, side, field]) =
        (&slot.owners[..], &slot.path[..])
    else {
        return None;
    };
    Some((module, format!("{field}_l{index}{}", if *side == "reverse" { "_reverse" } else { "" })))
}

/// Whether it belongs to a gate of one of Burn's cells.
pub(super) fn is_gate(slot: &Slot) -> bool {
    matches!(
        (&slot.owners[..], &slot.path[..]),
        ([.., cell @ ("Lstm" | "Gru" | "Rnn"), "GateController", "Linear"], [.., gate, _, _])
            if gates_of(cell).contains(gate)
    )
}

/// A weight or bias of one gate.
pub(super) fn gate(dict: &mut StateDict, slot: &Slot) -> Found {
    let ([outer @ .., cell, _, _], [module @ .., gate, transform, field]) =
        (&slot.owners[..], &slot.path[..])
    else {
        unreachable!("a gate is a linear layer in a controller in a cell");
    };
    let gates = gates_of(cell);
    let index = gates.iter().take_while(|name| *name != gate).count();
    let stem = stem(transform, field);
    if let ([.., "ComplexLstm"], [layer @ .., _]) = (outer, module) {
        expect_complex_lstm(dict, layer, &stem)?;
    }

    let is_bidirectional = matches!(outer, [.., "BiLstm" | "BiGru" | "BiRnn"]);
    let places = places(module, &stem, is_bidirectional);
    let found = places.iter().find(|(module, name)| dict.is_new() || dict.has(module, name));
    let Some((module, name)) = found else {
        let names: Vec<_> =
            places.iter().map(|(module, name)| format!("{:?}", dict.name(module, name))).collect();
        return Err(format!("{} is missing", names.join(" or ")));
    };
    block(dict, module, name, slot, [index, gates.len()])
}

/// The modules and fields that may hold a cell's tensor, the usual one first. Element `k` of a `Vec` is either its own PyTorch
/// module, or layer `k` of one module with `num_layers`.
fn places<'a>(
    cell: &'a [&'a str],
    stem: &str,
    is_bidirectional: bool,
) -> Vec<(&'a [&'a str], String)> {
    let mut places = vec![(cell, format!("{stem}_l0"))];
    let (layer, direction) = match cell {
        [layer @ .., side] if is_bidirectional => {
            let direction = if *side == "reverse" { "_reverse" } else { "" };
            places.insert(0, (layer, format!("{stem}_l0{direction}")));
            (layer, direction)
        }
        _ => (cell, ""),
    };
    if let Some((stack, index)) = in_list(layer) {
        places.push((stack, format!("{stem}_l{index}{direction}")));
    }
    places
}

fn in_list<'a>(module: &'a [&'a str]) -> Option<(&'a [&'a str], usize)> {
    let (index, list) = module.split_last()?;
    Some((list, index.parse().ok()?))
}

/// Refuses pairs of LSTMs that compute something other than a `ComplexLstm`.
fn expect_complex_lstm(dict: &StateDict, layer: &[&str], stem: &str) -> Result<(), String> {
    let stacks = || dict.pair(in_list(layer)?.0, &format!("{stem}_l1"));
    match dict.pair(layer, &format!("{stem}_l0")) {
        Some(pair) if pair.convention != PartConvention::FourProducts => Err(format!(
            "{:?} are given as `{:?}`, but a `ComplexLstm` is `FourProducts`; load them into two \
             of Burn's `Lstm`",
            pair.names, pair.convention
        )),
        Some(_) => Ok(()),
        None => stacks().map_or(Ok(()), |pair| {
            Err(format!(
                "{:?} are stacks that meet only at the end, but a list of `ComplexLstm` mixes the \
                 parts after every layer; load each into a `Vec<Lstm>`",
                pair.names
            ))
        }),
    }
}
