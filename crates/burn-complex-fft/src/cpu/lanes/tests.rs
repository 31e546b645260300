//! Each instruction set that the processor has, against `rustfft` in f64.

use burn_complex::backend::Format;

use super::*;
use crate::cpu::lines::PartView;
use crate::cpu::output::room;
use crate::cpu::{Sample, library};

/// A whole bundle of the widest vectors, and part of another.
const LINES: usize = 19;
const SYMMETRIES: [Symmetry; 3] = [Symmetry::None, Symmetry::RealInput, Symmetry::RealOutput];
const FORMATS: [Format; 3] = [Format::Real, Format::Split, Format::Interleaved];

#[derive(Clone, Copy, Debug)]
struct Case {
    axis: AxisTransform,
    /// The length of the input lines.
    len: usize,
    formats: [Format; 2],
    /// Whether neighbouring lines are neighbours in memory.
    is_strided: bool,
    /// The number of lines in each group.
    group: usize,
    has_window: bool,
}

impl Case {
    fn plain(n: usize, direction: Direction, symmetry: Symmetry) -> Self {
        let axis = AxisTransform::new(0, n, direction, symmetry, 0.5);
        let format = |real| if symmetry == real { Format::Real } else { Format::Split };
        let formats = [Symmetry::RealInput, Symmetry::RealOutput].map(format);
        let len = axis.input_len();
        Self { axis, len, formats, is_strided: false, group: LINES, has_window: false }
    }

    fn run<F: Sample>(&self, method: &Method<F>) -> Vec<f64> {
        let mut state = 1_u32;
        let mut draw = |count: usize| -> Vec<F> {
            let mut next = || {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                F::from_elem(f64::from(state >> 8) / f64::from(1 << 23) - 1.0)
            };
            (0..count).map(|_| next()).collect()
        };
        let [from, to] = self.formats;
        let input = Storage::from_fn(from, || draw(LINES * self.len * from.floats_per_value()));
        let window = self.has_window.then(|| draw(self.axis.n));

        let mut lines = Lines::packed(input.as_ref().map(Vec::as_slice), self.len, LINES);
        if self.is_strided {
            let (step, spacing) = (LINES * lines.re.step, lines.re.step);
            let im = lines.im.map(|im| PartView { step, spacing, ..im });
            let re = PartView { step, spacing, ..lines.re };
            lines = Lines { re, im, is_packed_pairs: false, ..lines };
        }
        let splits = std::iter::successors(Some(lines.split(self.group)), |(_, rest)| {
            rest.map(|rest| rest.split(self.group))
        });
        let groups: Vec<_> = splits.map(|(group, _)| group).collect();

        let (mut output, mut transformer) = (Storage::from_fn(to, Vec::new), method.start());
        // Run twice, to catch stale values that the first call leaves in the buffers.
        for _ in 0..2 {
            let mut target = room(&mut output, LINES * self.axis.output_len);
            target.as_mut().map(|view| view.fill(F::nan()));
            transformer.transform(&groups, window.as_deref(), target);
        }
        output.into_vec().concat().into_iter().map(|float| float.elem()).collect()
    }

    fn check(&self) {
        let expected = self.run::<f64>(&library::method(&self.axis, false));
        let methods = [
            V3::try_new().map(|simd| method_on(simd, &self.axis)),
            V4::try_new().map(|simd| method_on(simd, &self.axis)),
        ];
        for method in methods.into_iter().flatten() {
            let actual = self.run(&method.unwrap_or_else(|| panic!("no lanes for {self:?}")));
            let error: f64 = actual.iter().zip(&expected).map(|(a, b)| (a - b).powi(2)).sum();
            let error = (error / expected.iter().map(|b| b * b).sum::<f64>()).sqrt();
            assert!(error < 3e-7, "{self:?}: {error}");
        }
    }
}

#[test]
fn every_radix_direction_and_symmetry() {
    for len in (1..=19).chain([32, 60, 121, 127, 4 * 47, 13 * 17, 19 * 23, 7 * 81, 1024]) {
        for (direction, symmetry) in SYMMETRIES.into_iter().flat_map(|symmetry| {
            [Direction::Forward, Direction::Inverse].map(|direction| (direction, symmetry))
        }) {
            let n = if symmetry == Symmetry::None { len } else { 2 * len };
            let mut case = Case::plain(n, direction, symmetry);
            case.axis.interior_weight = if len % 3 == 0 { 2.0 } else { 1.0 };
            case.check();
        }
    }
}

#[test]
fn every_format_and_arrangement() {
    let pairs = || FORMATS.into_iter().flat_map(|from| FORMATS.map(|to| [from, to]));
    for symmetry in SYMMETRIES {
        let plain = Case::plain(36, Direction::Forward, symmetry);
        let is_real_where_needed = |formats: &[Format; 2]| {
            (0..2).all(|end| plain.formats[end] != Format::Real || formats[end] == Format::Real)
        };
        for formats in pairs().filter(is_real_where_needed) {
            for (is_strided, group) in [(false, LINES), (false, 3), (true, LINES), (true, 5)] {
                let case = Case { formats, is_strided, group, ..plain };
                Case { has_window: symmetry != Symmetry::RealOutput, ..case }.check();
                for (len, output_len) in [(5, 17), (40, 3)] {
                    let negative = if symmetry == Symmetry::None { [2, 1] } else { [0; 2] };
                    let axis = AxisTransform { output_len, negative, ..case.axis };
                    Case { len, axis, ..case }.check();
                }
            }
        }
    }
}

#[test]
fn other_lines_are_left_to_the_library() {
    let (rows, columns) =
        (Batch::of_rows, |columns| Batch { lines: 1000, is_strided: true, columns });
    for (n, symmetry, batch) in [
        (256, Symmetry::None, rows(100)),
        (256, Symmetry::None, columns(4)),
        (131 * 8, Symmetry::None, columns(100)),
        (2 * 131, Symmetry::RealInput, rows(100)),
        (15, Symmetry::RealInput, rows(100)),
        (1 << 16, Symmetry::RealOutput, rows(100)),
        (512, Symmetry::RealInput, rows(1)),
    ] {
        let axis = AxisTransform::new(0, n, Direction::Forward, symmetry, 1.0);
        assert!(method(&axis, batch).is_none(), "{batch:?} of {axis:?}");
    }
}
