//! Finds the tensors among a checkpoint's dicts, lists and modules.

use std::collections::HashSet;

use super::pickle::{Id, Node, Pickle};
use super::tensor::View;

const DEEPEST: usize = 64;
/// Shared objects are visited once for each way to them, and a small file can have very many ways.
const MOST_WORK: usize = 1 << 26;

/// A tensor's keys, and its place in a storage or the reason why it has none.
pub(super) type Found<'a> = (Vec<String>, Result<View<'a>, String>);

pub(super) fn tensors<'a>(pickle: &Pickle<'a>, root: Id) -> Result<Vec<Found<'a>>, String> {
    let mut walk = Walk { pickle, keys: Vec::new(), open: Vec::new(), work: 0, found: Vec::new() };
    walk.visit(root)?;
    Ok(walk.found)
}

struct Walk<'p, 'a> {
    pickle: &'p Pickle<'a>,
    keys: Vec<String>,
    /// The objects on the way to the current one.
    open: Vec<Id>,
    work: usize,
    found: Vec<Found<'a>>,
}

impl<'p> Walk<'p, '_> {
    fn spend(&mut self, work: usize) -> Result<(), String> {
        self.work += work + 1;
        match self.work < MOST_WORK && self.open.len() < DEEPEST {
            true => Ok(()),
            false => Err("its objects are too many, or are nested too deeply".into()),
        }
    }

    fn visit(&mut self, id: Id) -> Result<(), String> {
        let pickle = self.pickle;
        if let Some(view) = View::of(pickle, id) {
            self.spend(self.keys.iter().map(|key| key.len() + size_of::<String>()).sum())?;
            self.found.push((self.keys.clone(), view));
            return Ok(());
        }
        // Configurations often refer to their parents.
        if self.open.contains(&id) {
            return Ok(());
        }
        self.open.push(id);
        match pickle.nodes()[id] {
            Node::List(ref items) => {
                for (index, &item) in items.iter().enumerate() {
                    self.visit_under(index.to_string(), item)?;
                }
            }
            Node::Object { state, .. } => {
                // Python 2 gives an `OrderedDict` its items as an argument.
                for &pair in self.argument(id).unwrap_or_default() {
                    self.visit_items(pickle.list(pair).unwrap_or_default().as_chunks().0)?;
                }
                self.visit_items(pickle.items(id))?;
                if let Some(state) = state {
                    let first = self.found.len();
                    self.visit_attributes(state)?;
                    // A state dict names the attributes of nested modules in one key.
                    for (keys, _) in &mut self.found[first..] {
                        let name = keys.split_off(self.keys.len()).join(".");
                        keys.push(name);
                    }
                }
            }
            _ => {}
        }
        self.open.pop();
        Ok(())
    }

    /// A module, as `torch.save(model)` writes it, gives the names of its state dict.
    fn visit_attributes(&mut self, state: Id) -> Result<(), String> {
        let pickle = self.pickle;
        self.spend(pickle.items(state).len())?;
        if pickle.get(state, "_modules").is_none() {
            return self.visit_items(pickle.items(state));
        }
        let first = self.found.len();
        for name in ["_parameters", "_buffers", "_modules"] {
            pickle.get(state, name).map_or(Ok(()), |dict| self.visit(dict))?;
        }
        let passing = pickle.get(state, "_non_persistent_buffers_set");
        let passing = passing
            .and_then(|set| pickle.list(set).or_else(|| self.argument(set)))
            .unwrap_or_default();
        self.spend(passing.len())?;
        let passing: HashSet<_> = passing.iter().filter_map(|&name| pickle.text(name)).collect();
        let depth = self.keys.len();
        let is_passing =
            |(keys, _): &mut Found| keys.len() == depth + 1 && passing.contains(&*keys[depth]);
        self.found.extract_if(first.., is_passing).for_each(drop);
        Ok(())
    }

    /// The list that an object was made from, as a set is before protocol 4.
    fn argument(&self, id: Id) -> Option<&'p [Id]> {
        let Node::Object { call: Some([_, arguments]), .. } = self.pickle.nodes()[id] else {
            return None;
        };
        self.pickle.list(*self.pickle.list(arguments)?.first()?)
    }

    fn visit_items(&mut self, items: &[[Id; 2]]) -> Result<(), String> {
        self.spend(0)?;
        items.iter().try_for_each(|&[key, value]| match self.pickle.nodes()[key] {
            Node::Text(key) => self.visit_under(key.into(), value),
            Node::Int(key) => self.visit_under(key.to_string(), value),
            _ => self.spend(0),
        })
    }

    fn visit_under(&mut self, key: String, id: Id) -> Result<(), String> {
        self.spend(key.len())?;
        self.keys.push(key);
        self.visit(id)?;
        self.keys.pop();
        Ok(())
    }
}
