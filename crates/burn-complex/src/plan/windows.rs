//! Sliding windows over the rows and columns of a batch of images.

use core::ops::Range;

/// Windows along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slide {
    /// The length of the axis.
    pub len: usize,
    /// The positions in a window.
    pub size: usize,
    /// The distance between windows.
    pub stride: usize,
    /// How far the first window starts before the axis.
    pub padding: usize,
}

impl Slide {
    /// One window on an axis of length 1.
    pub const IDLE: Self = Self { len: 1, size: 1, stride: 1, padding: 0 };

    /// Whether there is a window, and each covers some of the axis.
    pub fn is_valid(&self) -> bool {
        self.stride > 0 && self.padding < self.size && self.size <= self.len + 2 * self.padding
    }

    /// The number of windows.
    pub fn count(&self) -> usize {
        (self.len + 2 * self.padding - self.size) / self.stride + 1
    }

    /// The positions that a window covers.
    #[allow(dead_code, reason = "the features may list no CPU backend")]
    pub(crate) fn covered_by(&self, window: usize) -> Range<usize> {
        let start = window * self.stride;
        start.saturating_sub(self.padding)..self.len.min(start + self.size - self.padding)
    }

    /// The windows that cover a position.
    #[allow(dead_code, reason = "the features may list no CPU backend")]
    pub(crate) fn covering(&self, position: usize) -> Range<usize> {
        let padded = position + self.padding;
        (padded + 1).saturating_sub(self.size).div_ceil(self.stride)
            ..self.count().min(padded / self.stride + 1)
    }
}

/// What each window gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pooled {
    /// Its mean, in which padding counts as zeros.
    Mean,
    /// Its first value of the highest rank, and that value's position in the image.
    Greatest,
    /// All its values, as columns. The images have one column.
    All,
}

/// A pass over windows: from the images to the windows, or the adjoint of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sliding {
    pub slides: [Slide; 2],
    pub pooled: Pooled,
    pub is_adjoint: bool,
}

impl Sliding {
    /// The rows and columns of each input, and of each output.
    pub fn sizes(&self) -> [[usize; 2]; 2] {
        let (images, windows) = match self.pooled {
            Pooled::All => ([self.slides[0].len, 1], [self.slides[0].count(), self.slides[0].size]),
            _ => (self.slides.map(|slide| slide.len), self.slides.map(|slide| slide.count())),
        };
        if self.is_adjoint { [windows, images] } else { [images, windows] }
    }

    /// What a sum of terms is multiplied by.
    pub fn gain(&self) -> f64 {
        let taps = self.slides[0].size * self.slides[1].size;
        if self.pooled == Pooled::Mean { (taps as f64).recip() } else { 1.0 }
    }
}
