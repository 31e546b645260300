//! Maps a contraction's counters (batch, row, column, depth) to values in global memory.

use cubecl::prelude::*;
use cubecl::std::FastDivmod;

use crate::plan::storage::Format;

/// A complex number.
pub(super) type Pair<F> = Vector<F, Const<2>>;

/// The buffers of a tensor.
pub(super) type Parts<F, N> = Sequence<Array<Vector<F, N>>>;

#[cube]
pub(super) fn pair<F: Float>(re: F, im: F) -> Pair<F> {
    let mut pair = Pair::<F>::empty();
    pair[0] = re;
    pair[1] = im;
    pair
}

/// One digit of a mixed-radix counter. Negative strides and shifts rely on wrapping unsigned arithmetic.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Digit {
    pub len: FastDivmod<usize>,
    pub stride: usize,
    pub shift: usize,
    #[cube(comptime)]
    pub window: Option<usize>,
}

#[derive(CubeLaunch, CubeType)]
pub(super) struct Window {
    pub start: usize,
    pub len: usize,
}

/// The kernel's copy of [`crate::plan::contraction::View`].
#[derive(CubeLaunch, CubeType)]
pub(super) struct View {
    pub origin: usize,
    pub batch: Sequence<Digit>,
    pub down: Sequence<Digit>,
    pub across: Sequence<Digit>,
    pub windows: Sequence<Window>,
    #[cube(comptime)]
    pub format: Format,
    #[cube(comptime)]
    pub conjugate: bool,
}

/// What one counter adds to an element's offset, and to its position in each window.
#[derive(CubeType, Clone)]
pub(super) struct Place {
    pub offset: usize,
    pub positions: Sequence<usize>,
}

#[cube]
fn locate(digits: &Sequence<Digit>, counter: usize, #[comptime] windows: usize) -> Place {
    let count = comptime![digits.len()];
    let mut values = Sequence::<usize>::new();
    let mut rest = counter;
    let mut offset = 0usize;
    #[unroll]
    for at in 0..count {
        let digit = digits.index(at);
        if comptime![at + 1 < count] {
            let (quotient, value) = digit.len.div_mod(rest);
            values.push(value);
            rest = quotient;
        } else {
            values.push(rest);
        }
        offset += values[at] * digit.stride;
    }
    let mut positions = Sequence::<usize>::new();
    #[unroll]
    for window in 0..windows {
        let mut position = 0usize;
        #[unroll]
        for at in 0..count {
            let digit = digits.index(at);
            if comptime![digit.window == Some(window)] {
                position += values[at] * digit.shift;
            }
        }
        positions.push(position);
    }
    Place { offset, positions }
}

#[cube]
impl View {
    /// The offset of one matrix of the batch.
    pub fn matrix(&self, batch: usize) -> usize {
        self.origin + locate(&self.batch, batch, 0usize).offset
    }

    /// The start of a line of the matrix at `matrix`.
    pub fn line(&self, matrix: usize, down: usize) -> Place {
        let windows = comptime![self.windows.len()];
        let place = locate(&self.down, down, windows);
        let mut positions = Sequence::<usize>::new();
        #[unroll]
        for window in 0..windows {
            positions.push(place.positions[window] + self.windows.index(window).start);
        }
        Place { offset: matrix + place.offset, positions }
    }

    /// What position `across` adds to the start of a line. It is the same for every line.
    pub fn step(&self, across: usize) -> Place {
        locate(&self.across, across, comptime![self.windows.len()])
    }

    /// Whether an element that is `wanted` lies inside every window.
    pub fn holds(&self, line: &Place, step: &Place, wanted: bool) -> bool {
        let mut inside = wanted;
        #[unroll]
        for window in 0..comptime![self.windows.len()] {
            let position = line.positions[window] + step.positions[window];
            inside = inside && position < self.windows.index(window).len;
        }
        inside
    }
}

/// One load from each buffer of a tensor.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Loaded<F: Float, N: Size> {
    pub first: Vector<F, N>,
    pub second: Vector<F, N>,
}

/// Loads `width` values at `offset` if `exist` is true, and otherwise returns zeros.
#[cube]
pub(super) fn load<F: Float, N: Size>(
    parts: &Parts<F, N>,
    offset: usize,
    exist: bool,
    #[comptime] width: usize,
) -> Loaded<F, N> {
    let mut first = Vector::<F, N>::new(F::new(0.0));
    let mut second = Vector::<F, N>::new(F::new(0.0));
    if exist {
        first = parts.index(0usize)[offset / width];
        if comptime![parts.len() == 2] {
            second = parts.index(1usize)[offset / width];
        }
    }
    Loaded::<F, N> { first, second }
}

/// Value `at` of a load, times `scale`.
#[cube]
pub(super) fn value<F: Float, N: Size>(
    loaded: Loaded<F, N>,
    view: &View,
    #[comptime] at: usize,
    #[comptime] scale: f32,
) -> Pair<F> {
    let (format, conjugate) = (comptime![view.format], comptime![view.conjugate]);
    let re_scale = F::new(scale);
    let im_scale = F::new(comptime![if conjugate { -scale } else { scale }]);
    if comptime![format == Format::Interleaved] {
        let (re, im) = (loaded.first[comptime![2 * at]], loaded.first[comptime![2 * at + 1]]);
        pair::<F>(re * re_scale, im * im_scale)
    } else {
        pair::<F>(loaded.first[at] * re_scale, loaded.second[at] * im_scale)
    }
}

/// The value of an element, or zero unless it is `wanted` and inside the view's windows.
#[cube]
pub(super) fn read<F: Float, N: Size>(
    parts: &Parts<F, N>,
    view: &View,
    line: &Place,
    step: &Place,
    wanted: bool,
) -> Pair<F> {
    let exists = view.holds(line, step, wanted);
    value::<F, N>(
        load::<F, N>(parts, line.offset + step.offset, exists, 1usize),
        view,
        0usize,
        1.0f32,
    )
}

/// Stores adjacent elements of a column at once, if they are `wanted` and inside the view's windows.
#[cube]
pub(super) fn write<F: Float, N: Size>(
    parts: &mut Parts<F, N>,
    view: &View,
    line: &Place,
    step: &Place,
    wanted: bool,
    values: &Sequence<Pair<F>>,
) {
    let count = comptime![values.len()];
    let floats = comptime![view.format.floats_per_value()];
    if view.holds(line, step, wanted) {
        #[unroll]
        for part in 0..comptime![parts.len()] {
            let first = values[0usize];
            let mut vector = Vector::<F, N>::new(first[part]);
            #[unroll]
            for at in 1..comptime![count * floats] {
                let value = values[comptime![at / floats]];
                vector[at] = value[comptime![part + at % floats]];
            }
            let buffer = parts.index_mut(part);
            buffer[(line.offset + step.offset) / count] = vector;
        }
    }
}
