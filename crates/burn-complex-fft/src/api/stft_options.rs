//! The arguments of the short-time transforms.

use crate::spec::PadMode;

/// The arguments of `torch.stft` and `torch.istft`, with their defaults. One value serves a
/// transform and its inverse.
///
/// ```
/// # use burn_complex_fft::prelude::*;
/// let whisper = StftOptions::new(400).hop_length(160);
/// let causal = StftOptions::new(512).hop_length(100).center(false).normalized(true);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StftOptions {
    pub(crate) n_fft: usize,
    pub(crate) hop_length: usize,
    pub(crate) win_length: Option<usize>,
    pub(crate) center: bool,
    pub(crate) pad_mode: PadMode,
    pub(crate) normalized: bool,
    pub(crate) onesided: Option<bool>,
    pub(crate) align_to_window: bool,
    pub(crate) trim: Option<usize>,
    pub(crate) length: Option<usize>,
}

impl StftOptions {
    /// Frames of `n_fft` samples.
    pub fn new(n_fft: usize) -> Self {
        Self {
            n_fft,
            hop_length: n_fft / 4,
            win_length: None,
            center: true,
            pad_mode: PadMode::default(),
            normalized: false,
            onesided: None,
            align_to_window: false,
            trim: None,
            length: None,
        }
    }

    /// The distance between frames. Default: `n_fft / 4`.
    pub fn hop_length(self, hop_length: usize) -> Self {
        Self { hop_length, ..self }
    }

    /// The length that the window must have. By default any up to `n_fft` will do; a shorter one is
    /// centred in the frame.
    pub fn win_length(self, win_length: usize) -> Self {
        Self { win_length: Some(win_length), ..self }
    }

    /// Whether frame `f` is centred on sample `f·hop_length`, or starts there. Default: centred.
    pub fn center(self, center: bool) -> Self {
        Self { center, ..self }
    }

    /// How a centred transform extends the signal. Default: by reflection.
    pub fn pad_mode(self, pad_mode: PadMode) -> Self {
        Self { pad_mode, ..self }
    }

    /// Whether the spectrogram is divided by `√n_fft`. Default: no.
    pub fn normalized(self, normalized: bool) -> Self {
        Self { normalized, ..self }
    }

    /// Whether only `n_fft / 2 + 1` bins are kept. Default: yes for a real signal. By default the inverse
    /// infers it from the number of bins.
    pub fn onesided(self, onesided: bool) -> Self {
        Self { onesided: Some(onesided), ..self }
    }

    /// Whether, without centring, it is the window and not the frame that starts at sample
    /// `f·hop_length`. The inverse undoes it. Default: no.
    pub fn align_to_window(self, align_to_window: bool) -> Self {
        Self { align_to_window, ..self }
    }

    /// How many samples the inverse drops at each end, to undo padding of your own, such as the
    /// `(win_length − hop_length) / 2` of a vocoder. Default: the padding that these options imply.
    pub fn trim(self, trim: usize) -> Self {
        Self { trim: Some(trim), ..self }
    }

    /// The number of samples that the inverse returns, cropping or adding zeros at the end.
    /// Default: all that the frames cover, less the padding.
    pub fn length(self, length: usize) -> Self {
        Self { length: Some(length), ..self }
    }
}
