//! Evenly spaced lines of a tensor, and gathering them into a buffer.

use burn_complex::backend::Storage;
use burn_complex::contract::cpu::vectorised;
use num_complex::Complex;

use super::Sample;

/// How many values of a strided line are gathered before moving to the next line. The few cache lines that
/// they come from are then still in the cache for the adjacent lines.
const TILE_LEN: usize = 8;

/// The real or the imaginary parts of some lines.
#[derive(Clone, Copy)]
pub(super) struct PartView<'a, F> {
    pub data: &'a [F],
    /// The distance between values of a line.
    pub step: usize,
    /// The distance between lines.
    pub spacing: usize,
}

impl<'a, F: Sample> PartView<'a, F> {
    pub fn get(&self, line: usize, index: usize) -> F {
        self.data[line * self.spacing + index * self.step]
    }

    pub fn line(&self, line: usize) -> &'a [F] {
        &self.data[line * self.spacing..]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Lines<'a, F> {
    pub re: PartView<'a, F>,
    pub im: Option<PartView<'a, F>>,
    /// Whether each line of `re.data` is contiguous interleaved (re, im) pairs.
    pub is_packed_pairs: bool,
    pub len: usize,
    pub count: usize,
}

impl<'a, F: Sample> Lines<'a, F> {
    /// `count` lines of `len` values, one after another.
    pub fn packed(floats: Storage<&'a [F]>, len: usize, count: usize) -> Self {
        let step = floats.format().floats_per_value();
        let view = |data| PartView { data, step, spacing: step * len };
        let (re, im) = match floats {
            Storage::Real(re) => (re, None),
            Storage::Split { re, im } => (re, Some(im)),
            Storage::Interleaved(pairs) => (pairs, Some(&pairs[1..])),
        };
        Self { re: view(re), im: im.map(view), is_packed_pairs: step == 2, len, count }
    }

    pub fn get(&self, line: usize, index: usize) -> Complex<F> {
        let im = self.im.map_or(F::zero(), |im| im.get(line, index));
        Complex::new(self.re.get(line, index), im)
    }

    /// `count` frames of the first line, `hop` apart, viewed as lines. They must all lie inside that line.
    pub fn frames(&self, start: usize, hop: usize, len: usize, count: usize) -> Self {
        let framed = |PartView { data, step, .. }: PartView<'a, F>| PartView {
            data: &data[start * step..],
            step,
            spacing: hop * step,
        };
        Self { re: framed(self.re), im: self.im.map(framed), len, count, ..*self }
    }

    /// Splits into the first `count` lines (or fewer), and the rest if there are any.
    #[cfg(target_arch = "x86_64")]
    pub fn split(self, count: usize) -> (Self, Option<Self>) {
        let later = |view: PartView<'a, F>| PartView { data: view.line(count), ..view };
        let rest = (self.count > count).then(|| Self {
            re: later(self.re),
            im: self.im.map(later),
            count: self.count - count,
            ..self
        });
        (Self { count: self.count.min(count), ..self }, rest)
    }

    /// The view of the real parts, if the lines are adjacent columns of an interleaved matrix.
    #[cfg(target_arch = "x86_64")]
    pub fn neighbouring_pairs(&self) -> Option<PartView<'a, F>> {
        let (re, im) = (self.re, self.im?);
        let follows = std::ptr::eq(re.data.get(1..)?, im.data);
        (follows && [re.spacing, im.spacing] == [2; 2] && re.step == im.step).then_some(re)
    }

    /// All values as one slice, if they are interleaved and contiguous.
    pub fn as_slice(&self) -> Option<&'a [Complex<F>]> {
        (self.is_packed_pairs && self.are_joined())
            .then(|| bytemuck::cast_slice(&self.re.data[..2 * self.len * self.count]))
    }

    fn are_joined(&self) -> bool {
        let joined = |view: PartView<'_, F>| view.spacing == view.step * self.len;
        self.count == 1 || (joined(self.re) && self.im.is_none_or(joined))
    }

    /// Fills one row of `target` from each line, cropped or padded with zeros to `width`.
    pub fn read_complex(&self, target: &mut [Complex<F>], width: usize) {
        match (self.re, self.im) {
            (pairs, _) if self.is_packed_pairs => self.by_rows(target, width, |line, row| {
                row.copy_from_slice(bytemuck::cast_slice(&pairs.line(line)[..2 * row.len()]));
            }),
            (re @ PartView { step: 1, .. }, Some(im @ PartView { step: 1, .. })) => {
                self.by_rows(target, width, |line, row| {
                    let parts = re.line(line).iter().zip(im.line(line));
                    vectorised(
                        #[inline(always)]
                        || {
                            for (z, (&re, &im)) in row.iter_mut().zip(parts) {
                                *z = Complex::new(re, im);
                            }
                        },
                    );
                })
            }
            (re, Some(im)) => self.by_tiles(target, width, |line, index| {
                Complex::new(re.get(line, index), im.get(line, index))
            }),
            (re, None) => self.by_tiles(target, width, |line, index| re.get(line, index).into()),
        }
    }

    /// As [`Self::read_complex`], for the real parts.
    pub fn read_real(&self, target: &mut [F], width: usize) {
        let re = self.re;
        match re.step {
            1 => self.by_rows(target, width, |line, row| {
                row.copy_from_slice(&re.line(line)[..row.len()]);
            }),
            _ => self.by_tiles(target, width, |line, index| re.get(line, index)),
        }
    }

    fn by_rows<T: Clone + Default>(
        &self,
        target: &mut [T],
        width: usize,
        read: impl Fn(usize, &mut [T]),
    ) {
        if width == self.len && self.are_joined() {
            return read(0, target);
        }
        let kept = self.pad(target, width);
        target.chunks_mut(width).enumerate().for_each(|(line, row)| read(line, &mut row[..kept]));
    }

    fn by_tiles<T: Clone + Default>(
        &self,
        target: &mut [T],
        width: usize,
        get: impl Fn(usize, usize) -> T,
    ) {
        let kept = self.pad(target, width);
        for start in (0..kept).step_by(TILE_LEN) {
            for (line, row) in target.chunks_mut(width).enumerate() {
                let tile = &mut row[start..kept.min(start + TILE_LEN)];
                (start..).zip(tile).for_each(|(index, value)| *value = get(line, index));
            }
        }
    }

    /// Zeroes each row past the length of a line, and returns how many values of a row the line fills.
    fn pad<T: Clone + Default>(&self, target: &mut [T], width: usize) -> usize {
        if self.len < width {
            target.chunks_mut(width).for_each(|row| row[self.len..].fill(T::default()));
        }
        self.len.min(width)
    }
}
