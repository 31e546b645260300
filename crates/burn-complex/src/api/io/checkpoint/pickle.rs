//! Parses a binary pickle into plain data. A call is kept as a node, and never made.
//!
//! The crates that read PyTorch's files, Burn's `pytorch-reader` among them, refuse complex storages, and those
//! that read any pickle lack the persistent ids by which a tensor names its storage.

use std::collections::HashMap;

/// The index of a node. Nodes refer to each other by index, so a shared or cyclic object costs no more than its
/// bytes.
pub(super) type Id = usize;

#[derive(Debug)]
pub(super) enum Node<'a> {
    Int(i64),
    Text(&'a str),
    /// A class or a function, as its module and its name.
    Global(&'a str, &'a str),
    /// A list, a tuple or a set.
    List(Vec<Id>),
    /// A dict, or the result of a call, which may be given items and a state.
    Object {
        call: Option<[Id; 2]>,
        items: Vec<Id>,
        state: Option<Id>,
    },
    /// Something that is stored outside the pickle.
    Persistent(Id),
    /// A value that no tensor needs.
    Other,
}

#[derive(Default)]
pub(super) struct Pickle<'a> {
    nodes: Vec<Node<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

const CUT: &str = "its pickle ends early";
const INVALID: &str = "its pickle is invalid";
/// This bounds the memory that parsing takes. A tensor is about ten objects.
const MOST_OBJECTS: usize = 1 << 24;

fn take<'a>(bytes: &mut &'a [u8], len: u64) -> Result<&'a [u8], String> {
    Ok(usize::try_from(len).ok().and_then(|len| bytes.split_off(..len)).ok_or(CUT)?)
}

/// A little-endian integer of `len` bytes.
pub(super) fn unsigned(bytes: &mut &[u8], len: u64) -> Result<u64, String> {
    Ok(take(bytes, len)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// Bytes after their count, which takes `width` bytes.
fn counted<'a>(bytes: &mut &'a [u8], width: u64) -> Result<&'a [u8], String> {
    let len = unsigned(bytes, width)?;
    take(bytes, len)
}

fn line<'a>(bytes: &mut &'a [u8]) -> Result<&'a str, String> {
    let len = bytes.iter().position(|&byte| byte == b'\n').ok_or(CUT)?;
    Ok(str::from_utf8(&take(bytes, len as u64 + 1)?[..len]).or(Err(INVALID))?)
}

fn text(bytes: &[u8]) -> Node<'_> {
    str::from_utf8(bytes).map_or(Node::Other, Node::Text)
}

fn signed<'a>(bytes: &[u8]) -> Node<'a> {
    let mut word = [if bytes.last().is_some_and(|&top| top >= 0x80) { 0xFF } else { 0 }; 8];
    let Some(low) = word.get_mut(..bytes.len()) else { return Node::Other };
    low.copy_from_slice(bytes);
    Node::Int(i64::from_le_bytes(word))
}

fn object<'a>(call: Option<[Id; 2]>) -> Node<'a> {
    Node::Object { call, items: Vec::new(), state: None }
}

impl<'a> Pickle<'a> {
    /// Takes one pickle from the start of `bytes`, and returns its value.
    pub fn parse(&mut self, bytes: &mut &'a [u8]) -> Result<Id, String> {
        self.memo.clear();
        while self.nodes.len().max(self.stack.len() + self.marks.len()) < MOST_OBJECTS {
            match take(bytes, 1)?[0] {
                b'.' => return self.pop().map(|[value]| value),
                opcode => self.step(opcode, bytes)?,
            }
        }
        Err(format!("its pickle holds more than {MOST_OBJECTS} objects"))
    }

    /// The opcodes are those of Python's `pickletools`, for protocols 2 to 5.
    fn step(&mut self, opcode: u8, bytes: &mut &'a [u8]) -> Result<(), String> {
        let node = match opcode {
            b'N' => Node::Other,
            0x88 | 0x89 => Node::Int((opcode == 0x88).into()),
            b'K' => Node::Int(unsigned(bytes, 1)? as i64),
            b'M' => Node::Int(unsigned(bytes, 2)? as i64),
            b'J' => signed(take(bytes, 4)?),
            0x8a => signed(counted(bytes, 1)?),
            0x8b => signed(counted(bytes, 4)?),
            b'G' => take(bytes, 8).map(|_| Node::Other)?,
            b'U' | b'C' | 0x8c => text(counted(bytes, 1)?),
            b'T' | b'B' | b'X' => text(counted(bytes, 4)?),
            0x8d | 0x8e | 0x96 => text(counted(bytes, 8)?),
            b'c' => Node::Global(line(bytes)?, line(bytes)?),
            0x93 => match self.pop()?.map(|id| &self.nodes[id]) {
                [Node::Text(module), Node::Text(name)] => Node::Global(module, name),
                _ => return Err(INVALID.into()),
            },
            b')' | b']' | 0x8f => Node::List(Vec::new()),
            0x85 => Node::List(self.pop::<1>()?.into()),
            0x86 => Node::List(self.pop::<2>()?.into()),
            0x87 => Node::List(self.pop::<3>()?.into()),
            b't' | 0x91 => Node::List(self.pop_to_mark()?),
            b'}' => object(None),
            b'R' | 0x81 => object(Some(self.pop()?)),
            0x92 => object(Some(self.pop().map(|[class, arguments, _]| [class, arguments])?)),
            b'Q' => Node::Persistent(self.pop().map(|[id]| id)?),
            _ => return self.rearrange(opcode, bytes),
        };
        self.stack.push(self.nodes.len());
        self.nodes.push(node);
        Ok(())
    }

    /// The opcodes that make no object.
    fn rearrange(&mut self, opcode: u8, bytes: &mut &[u8]) -> Result<(), String> {
        match opcode {
            0x80 => _ = take(bytes, 1)?,
            0x95 => _ = take(bytes, 8)?,
            b'(' => self.marks.push(self.stack.len()),
            b'0' => _ = self.pop::<1>()?,
            b'1' => _ = self.pop_to_mark()?,
            b'q' | b'r' | 0x94 => {
                let key = match opcode {
                    0x94 => self.memo.len() as u64,
                    _ => unsigned(bytes, if opcode == b'q' { 1 } else { 4 })?,
                };
                self.memo.insert(key, *self.stack.last().ok_or(INVALID)?);
            }
            b'h' | b'j' => {
                let key = unsigned(bytes, if opcode == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key).ok_or(INVALID)?);
            }
            b'a' | b's' | b'e' | b'u' | 0x90 => {
                let new = match opcode {
                    b'a' => self.pop::<1>()?.into(),
                    b's' => self.pop::<2>()?.into(),
                    _ => self.pop_to_mark()?,
                };
                match (self.top()?, matches!(opcode, b's' | b'u')) {
                    (Node::List(items), false) | (Node::Object { items, .. }, true) => {
                        items.extend(new);
                    }
                    // A subclass of `list`, or a `deque`.
                    (Node::Object { .. }, false) => {}
                    _ => return Err(INVALID.into()),
                }
            }
            b'b' => match (self.pop()?, self.top()?) {
                ([new], Node::Object { state, .. }) => *state = Some(new),
                _ => return Err(INVALID.into()),
            },
            _ => return Err(format!("its pickle has the unknown opcode {opcode:#04x}")),
        }
        Ok(())
    }

    fn top(&mut self) -> Result<&mut Node<'a>, String> {
        Ok(&mut self.nodes[*self.stack.last().ok_or(INVALID)?])
    }

    fn pop<const N: usize>(&mut self) -> Result<[Id; N], String> {
        let top = *self.stack.last_chunk().ok_or(INVALID)?;
        self.stack.truncate(self.stack.len() - N);
        Ok(top)
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>, String> {
        let mark = self.marks.pop().filter(|&mark| mark <= self.stack.len()).ok_or(INVALID)?;
        Ok(self.stack.split_off(mark))
    }

    pub fn nodes(&self) -> &[Node<'a>] {
        &self.nodes
    }

    pub fn list(&self, id: Id) -> Option<&[Id]> {
        if let Node::List(items) = &self.nodes[id] { Some(items) } else { None }
    }

    pub fn text(&self, id: Id) -> Option<&'a str> {
        if let Node::Text(text) = self.nodes[id] { Some(text) } else { None }
    }

    /// An integer that is not negative.
    pub fn size(&self, id: Id) -> Option<usize> {
        if let Node::Int(value) = self.nodes[id] { value.try_into().ok() } else { None }
    }

    /// The name of a class or a function of PyTorch's.
    pub fn torch_name(&self, id: Id) -> Option<&'a str> {
        match self.nodes[id] {
            Node::Global(module, name) if module.split('.').next() == Some("torch") => Some(name),
            _ => None,
        }
    }

    /// The keys and values of a dict.
    pub fn items(&self, id: Id) -> &[[Id; 2]] {
        if let Node::Object { items, .. } = &self.nodes[id] { items.as_chunks().0 } else { &[] }
    }

    /// The value of a dict's key.
    pub fn get(&self, dict: Id, key: &str) -> Option<Id> {
        self.items(dict).iter().find(|[own, _]| self.text(*own) == Some(key)).map(|item| item[1])
    }
}
