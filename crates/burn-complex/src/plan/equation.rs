//! The equation of an `einsum`.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::{format, vec::Vec};

/// The name of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    /// An axis that an ellipsis covers, counted back from the last such axis.
    Elided(core::cmp::Reverse<usize>),
    Letter(char),
}

#[derive(Debug, PartialEq)]
pub struct Equation {
    pub operands: Vec<Vec<Label>>,
    pub output: Vec<Label>,
    /// The length that each label's axes broadcast to.
    pub lens: BTreeMap<Label, usize>,
}

/// Parses one term. `elided` maps its number of letters to the number of axes in its ellipsis.
fn labels(term: &str, elided: impl FnOnce(usize) -> usize) -> Result<Vec<Label>, String> {
    let (before, after) = term.split_once("...").unwrap_or((term, ""));
    if let Some(other) = before.chars().chain(after.chars()).find(|c| !c.is_ascii_alphabetic()) {
        return Err(format!("{term:?} holds {other:?}; use letters, and \"...\" once at most"));
    }
    let count = if term.contains("...") { elided(before.len() + after.len()) } else { 0 };
    let elided = (0..count).rev().map(|from_last| Label::Elided(core::cmp::Reverse(from_last)));
    Ok(before
        .chars()
        .map(Label::Letter)
        .chain(elided)
        .chain(after.chars().map(Label::Letter))
        .collect())
}

impl Equation {
    /// Parses `text` for operands of these shapes. The error says why it does not suit them.
    pub fn new(text: &str, shapes: &[Vec<usize>]) -> Result<Self, String> {
        let text: String = text.split_whitespace().collect();
        let (terms, result) = text
            .split_once("->")
            .map_or((&text[..], None), |(terms, result)| (terms, Some(result)));
        if terms.split(',').count() != shapes.len() {
            return Err(format!(
                "it names {} operands, but {} were given",
                terms.split(',').count(),
                shapes.len()
            ));
        }
        let (mut operands, mut lens) = (Vec::new(), BTreeMap::new());
        for (term, shape) in terms.split(',').zip(shapes) {
            let own = labels(term, |letters| shape.len().saturating_sub(letters))?;
            // Burn has no tensors of rank zero.
            if own.len() != shape.len() && !(own.is_empty() && shape[..] == [1]) {
                return Err(format!("{term:?} does not name each axis of {shape:?} once"));
            }
            for (at, (&label, &len)) in own.iter().zip(shape).enumerate() {
                let known = lens.entry(label).or_insert(len);
                let repeats = own[..at]
                    .iter()
                    .zip(shape)
                    .any(|(other, other_len)| *other == label && *other_len != len);
                if repeats || *known != len && *known != 1 && len != 1 {
                    return Err(format!(
                        "axis {at} of {term:?} has length {len}, and another of its name {known}; make them equal"
                    ));
                }
                *known = if len == 1 { *known } else { len };
            }
            operands.push(own);
        }

        let is_elided = |label: &&Label| matches!(label, Label::Elided(_));
        let is_alone =
            |label: &&Label| operands.iter().flatten().filter(|other| other == label).count() == 1;
        let output = match result {
            Some(term) => labels(term, |_| lens.keys().filter(is_elided).count())?,
            None => {
                lens.keys().filter(|label| is_elided(label) || is_alone(label)).copied().collect()
            }
        };
        match (0..output.len())
            .find(|&at| !lens.contains_key(&output[at]) || output[..at].contains(&output[at]))
        {
            Some(at) => Err(format!("axis {at} of the result is repeated, or is in no operand")),
            None => Ok(Self { operands, output, lens }),
        }
    }
}
