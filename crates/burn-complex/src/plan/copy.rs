//! Copies between boxes of strided tensors, which is what slices, joins, pads and rolls come down to.

use alloc::{vec, vec::Vec};
use core::cmp::Reverse;

use super::axes::{merged, row_major};

/// Evenly spaced positions along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The lowest position.
    pub start: usize,
    /// The distance between positions.
    pub step: usize,
    /// The number of positions.
    pub len: usize,
    /// Whether they are taken from the highest down.
    pub is_reversed: bool,
}

impl Span {
    /// `len` adjacent positions.
    pub fn new(start: usize, len: usize) -> Self {
        Self { start, step: 1, len, is_reversed: false }
    }

    /// A span over all of each axis.
    pub fn whole(shape: &[usize]) -> Vec<Self> {
        shape.iter().map(|&len| Self::new(0, len)).collect()
    }

    /// One past the highest position. The span must not be empty.
    pub fn end(&self) -> usize {
        self.start + (self.len - 1) * self.step + 1
    }

    /// The positions that `inner` picks from these.
    pub(crate) fn narrowed(&self, inner: &Self) -> Self {
        let lowest = if self.is_reversed { self.len - inner.end() } else { inner.start };
        let start = self.start + lowest * self.step;
        match inner.len {
            1 => Self::new(start, 1),
            len => {
                let is_reversed = self.is_reversed != inner.is_reversed;
                Self { start, step: self.step * inner.step, len, is_reversed }
            }
        }
    }
}

/// A box of one of several tensors.
#[derive(Clone, Debug)]
pub struct Region {
    /// The position of the tensor among the inputs, or among the outputs.
    pub tensor: usize,
    /// One for each axis.
    pub spans: Vec<Span>,
}

/// A box of an output, and the box of an input that fills it. With no source, it gets zeros.
#[derive(Clone, Debug)]
pub struct Block {
    pub source: Option<Region>,
    pub target: Region,
    /// Whether the source is added to what the target holds.
    pub adds: bool,
}

/// Whether the bounds of two boxes meet.
pub fn overlap(one: &[Span], other: &[Span]) -> bool {
    one.iter().zip(other).all(|(one, other)| one.start < other.end() && other.start < one.end())
}

/// Disjoint boxes that cover all of `inside` but `hole`. The steps of both must be 1.
fn without(mut inside: Vec<Span>, hole: &[Span]) -> Vec<Vec<Span>> {
    if !overlap(&inside, hole) {
        return vec![inside];
    }
    let mut boxes = Vec::new();
    for (axis, span) in hole.iter().enumerate() {
        let (first, last) = (inside[axis].start, inside[axis].end());
        let (start, end) = (span.start.max(first), span.end().min(last));
        for margin in [Span::new(first, start - first), Span::new(end, last - end)] {
            inside[axis] = margin;
            boxes.extend((margin.len > 0).then(|| inside.clone()));
        }
        inside[axis] = Span::new(start, end - start);
    }
    boxes
}

/// Orders the `blocks` of one output of `shape` into lists that run in turn, and within which no float is written
/// twice. Blocks that overlap are added. Where there is none, the output gets input number `background`, or zeros.
pub fn in_layers(
    mut blocks: Vec<Block>,
    shape: &[usize],
    background: Option<usize>,
) -> Vec<Vec<Block>> {
    let (tensor, mut layers) = (blocks[0].target.tensor, Vec::<Vec<Block>>::new());
    let size = |block: &Block| block.target.spans.iter().map(|span| span.len).product::<usize>();
    blocks.sort_by_key(|block| Reverse(size(block)));
    for block in blocks {
        let meets = |other: &Block| overlap(&other.target.spans, &block.target.spans);
        let at = layers.iter().position(|layer| !layer.iter().any(meets)).unwrap_or(layers.len());
        layers.resize_with(layers.len().max(at + 1), Vec::new);
        layers[at].push(Block { adds: at > 0, ..block });
    }

    let filler = |spans: Vec<Span>| Block {
        source: background.map(|tensor| Region { tensor, spans: spans.clone() }),
        target: Region { tensor, spans },
        adds: false,
    };
    let holes = layers[0].iter().map(|block| &block.target.spans);
    if holes.clone().flatten().any(|span| span.step > 1 && span.len > 1) {
        layers.insert(0, vec![filler(Span::whole(shape))]);
    } else {
        let gaps = holes.fold(vec![Span::whole(shape)], |gaps, hole| {
            gaps.into_iter().flat_map(|gap| without(gap, hole)).collect()
        });
        layers[0].extend(gaps.into_iter().map(filler));
    }
    layers
}

/// One loop of a [`Transfer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    pub len: usize,
    pub source_stride: isize,
    pub target_stride: usize,
}

/// A [`Block`] as nested loops over memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The index of the input, or `None` if the target gets zeros.
    pub source: Option<usize>,
    pub target: usize,
    pub source_start: usize,
    pub target_start: usize,
    pub adds: bool,
    /// At least two loops, innermost first. The first has the smallest target stride. The loop with the
    /// smallest non-zero source stride comes second, unless it is the first.
    pub loops: Vec<Loop>,
}

impl Transfer {
    const IDLE: Loop = Loop { len: 1, source_stride: 0, target_stride: 0 };

    /// The target must be in row-major order.
    pub fn new(block: &Block, source_strides: &[usize], target_strides: &[usize]) -> Self {
        let (mut source_start, mut target_start) = (0, 0);
        let mut loops: Vec<Loop> = Vec::new();
        for (axis, to) in block.target.spans.iter().enumerate().rev() {
            let pitch = target_strides[axis];
            let mut own = Loop { len: to.len, source_stride: 0, target_stride: to.step * pitch };
            target_start += to.start * pitch;
            if let Some(from) = block.source.as_ref().map(|source| source.spans[axis]) {
                let (first, sign) = match from.is_reversed == to.is_reversed {
                    true => (from.start, 1),
                    false => (from.end() - 1, -1),
                };
                source_start += first * source_strides[axis];
                own.source_stride = sign * (from.step * source_strides[axis]) as isize;
            }
            loops.extend((own.len > 1).then_some(own));
        }
        let loops = merged(loops, |inner, outer| {
            let continues = inner.source_stride * inner.len as isize == outer.source_stride
                && inner.target_stride * inner.len == outer.target_stride;
            continues.then_some(Loop { len: inner.len * outer.len, ..*inner })
        });
        let (source, target) = (block.source.as_ref().map(|from| from.tensor), block.target.tensor);
        Self { source, target, source_start, target_start, adds: block.adds, loops }.in_vectors(1)
    }

    /// Packs a tensor of `shape`, whose strides are zero where it is broadcast.
    #[allow(dead_code, reason = "the features may list no backend")]
    pub fn packing(shape: &[usize], strides: &[usize]) -> Self {
        let whole = Region { tensor: 0, spans: Span::whole(shape) };
        Self::new(
            &Block { source: Some(whole.clone()), target: whole, adds: false },
            strides,
            &row_major(shape),
        )
    }

    pub fn len(&self) -> usize {
        self.loops.iter().map(|each| each.len).product()
    }

    /// The most floats, up to a power of two, that both sides can move as aligned vectors.
    pub fn vector_width(&self, widest: usize) -> usize {
        let (inner, outer) = (self.loops[0], &self.loops[1..]);
        if inner.target_stride != 1 || self.source.is_some() && inner.source_stride != 1 {
            return 1;
        }
        let strides =
            outer.iter().map(|each| each.source_stride.unsigned_abs() | each.target_stride);
        let bits = widest | inner.len | self.source_start | self.target_start;
        1 << strides.fold(bits, |bits, stride| bits | stride).trailing_zeros()
    }

    /// The same copy, counted in vectors of a width that [`Self::vector_width`] allows.
    pub fn in_vectors(mut self, width: usize) -> Self {
        if let (true, [inner, outer @ ..]) = (width > 1, &mut self.loops[..]) {
            inner.len /= width;
            for each in outer {
                each.source_stride /= width as isize;
                each.target_stride /= width;
            }
        }
        self.loops.retain(|each| each.len > 1);
        self.loops.resize(self.loops.len().max(2), Self::IDLE);
        let distance = |at: &usize| self.loops[*at].source_stride.unsigned_abs();
        let nearest = (0..self.loops.len()).filter(|at| distance(at) > 0).min_by_key(distance);
        if let Some(nearest @ 1..) = nearest {
            self.loops[1..=nearest].rotate_right(1);
        }
        Self {
            source_start: self.source_start / width,
            target_start: self.target_start / width,
            ..self
        }
    }

    /// Whether the second loop has the smaller source stride, so that the copy is best done in tiles.
    pub fn transposes(&self) -> bool {
        let [along, across] = [0, 1].map(|at| self.loops[at].source_stride.unsigned_abs());
        (1..along).contains(&across)
    }

    /// Adds loops that do nothing, so that transfers can share a kernel.
    pub fn with_rank(mut self, rank: usize) -> Self {
        self.loops.extend(vec![Self::IDLE; rank - self.loops.len()]);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layers_write_each_position_once_and_then_add() {
        let boxes = [[(1, 2), (0, 3)], [(2, 2), (2, 1)], [(0, 1), (1, 4)]];
        let blocks = boxes.map(|spans| {
            let spans = spans.map(|(start, len)| Span::new(start, len)).into();
            let region = Region { tensor: 0, spans };
            Block { source: Some(region.clone()), target: region, adds: false }
        });
        let layers = in_layers(blocks.into(), &[4, 5], None);
        let mut writes = [[0; 5]; 4];
        for Block { target: Region { spans, .. }, adds, .. } in &layers[0] {
            for row in &mut writes[spans[0].start..spans[0].end()] {
                row[spans[1].start..spans[1].end()].iter_mut().for_each(|count| *count += 1);
            }
            assert!(!adds);
        }
        assert_eq!(writes, [[1; 5]; 4]);
        assert!(matches!(&layers[1..], [last] if matches!(&last[..], [Block { adds: true, .. }])));
    }

    #[test]
    fn transposed_pairs_move_as_vectors_by_tiles() {
        let pairs = Transfer::packing(&[5, 7, 3, 2], &[2, 30, 10, 1]);
        assert_eq!((pairs.vector_width(4), pairs.transposes()), (2, false));
        let values = pairs.in_vectors(2);
        assert!(values.transposes());
        assert_eq!(values.loops.iter().map(|each| each.len).collect::<Vec<_>>(), [21, 5]);
    }
}
