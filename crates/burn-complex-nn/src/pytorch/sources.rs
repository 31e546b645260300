//! A file's tensors as a module should see them: renamed, with `weight_norm` folded, and transformed.

use std::borrow::Cow;
use std::collections::BTreeMap;

use burn_complex::io::Array;
use burn_complex::io::checkpoint::Entry;

use super::{PyTorchWeights, weight_norm};

pub(super) struct Source<'a> {
    /// The entry that it comes from, or the length and the direction of a `weight_norm`.
    pub entries: Vec<usize>,
    /// The array as it was before each transform, and as it is now.
    stages: Vec<Cow<'a, Array>>,
}

impl Source<'_> {
    pub fn array(&self) -> &Array {
        self.stages.last().expect("a source starts with one stage")
    }
}

pub(super) struct Sources<'a> {
    weights: &'a PyTorchWeights,
    /// The name of each entry after renaming.
    pub names: Vec<String>,
    /// Each tensor that can be read.
    readable: BTreeMap<String, Source<'a>>,
    /// What is wrong with each of the others.
    unreadable: BTreeMap<String, &'a str>,
}

impl<'a> Sources<'a> {
    pub fn new(weights: &'a PyTorchWeights) -> Result<Self, String> {
        let rename = |name| weights.renames.iter().fold(name, |name, rule| rule.apply(name));
        let names: Vec<_> = weights.entries.iter().map(Entry::name).map(rename).collect();
        let (mut readable, mut unreadable) = (BTreeMap::new(), BTreeMap::new());
        for (index, (name, entry)) in names.iter().zip(&weights.entries).enumerate() {
            if readable.contains_key(name) || unreadable.contains_key(name) {
                let other = names.iter().position(|other| other == name).unwrap_or_default();
                let [other, own] = [&weights.entries[other], entry].map(Entry::name);
                return Err(format!("{other:?} and {own:?} are both renamed to {name:?}"));
            }
            match &entry.array {
                Ok(array) => {
                    let source =
                        Source { entries: vec![index], stages: vec![Cow::Borrowed(array)] };
                    readable.insert(name.clone(), source);
                }
                Err(why) => _ = unreadable.insert(name.clone(), why.as_str()),
            }
        }
        let mut sources = Self { weights, names, readable, unreadable };
        sources.fold_weight_norms();
        sources.transform()?;
        Ok(sources)
    }

    /// The length and the direction stay, for a module that has fields of their names.
    fn fold_weight_norms(&mut self) {
        let fold = |(name, length): (&String, &Source)| {
            let [direction, weight] = weight_norm::names(name)?;
            let direction = self.readable.get(&direction)?;
            let (g, v) = (length.array(), direction.array());
            (weight_norm::fits(g, v) && !self.has(&weight)).then(|| {
                let entries = vec![length.entries[0], direction.entries[0]];
                (weight, Source { entries, stages: vec![Cow::Owned(weight_norm::weight(g, v))] })
            })
        };
        let folded: Vec<_> = self.readable.iter().filter_map(fold).collect();
        self.readable.extend(folded);
    }

    fn transform(&mut self) -> Result<(), String> {
        for transform in &self.weights.transforms {
            let matches = self.readable.iter_mut().filter(|(name, _)| transform.matches(name));
            let mut matches = matches.peekable();
            if matches.peek().is_none() {
                return Err(format!(
                    "no tensor's name ends with {:?}, to transform",
                    transform.suffix
                ));
            }
            for (name, source) in matches {
                let next = (transform.on_load)(source.array());
                source.stages.push(Cow::Owned(next.map_err(|why| format!("{name:?} {why}"))?));
            }
        }
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.readable.contains_key(name) || self.unreadable.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Result<&Source<'a>, String> {
        let fault = || format!("{name:?} {}", self.unreadable.get(name).unwrap_or(&"is missing"));
        self.readable.get(name).ok_or_else(fault)
    }

    /// Sets those of `entries` that the tensor `name` comes from, so that they would load as `array`.
    pub fn put(&self, name: &str, mut array: Array, entries: &mut [Entry]) -> Result<(), String> {
        let source = self.get(name)?;
        let transforms = self.weights.transforms.iter().filter(|transform| transform.matches(name));
        let steps: Vec<_> = transforms.zip(&source.stages).collect();
        for (transform, before) in steps.into_iter().rev() {
            array = transform.undo(&array, before).map_err(|why| format!("{name:?} {why}"))?;
        }
        let old: Vec<_> =
            source.entries.iter().flat_map(|&at| &self.weights.entries[at].array).collect();
        let new = match old[..] {
            [length, direction] => weight_norm::split(&array, length, direction).into(),
            _ => vec![array],
        };
        source.entries.iter().zip(new).for_each(|(&at, array)| entries[at].array = Ok(array));
        Ok(())
    }
}
