//! Convolutions as contractions. One relation ties three tensors together:
//!
//! ```text
//! response[batch, o, p] ~ signal[batch, c, p·stride + t·dilation − padding] ~ weight[o, c, t]
//! ```
//!
//! Contracting any two gives the third. A convolution computes the response, a transposed convolution
//! computes the signal, and each tensor's gradient is such a contraction too.

use alloc::{vec, vec::Vec};

use super::contraction::{Contraction, Index, Member, Move, Strided};

/// One of the three tensors of a convolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// `[batch, groups·c, ..samples]`, which the kernel moves over.
    Signal,
    /// `[groups·o, c, ..taps]`.
    Weight,
    /// `[batch, groups·o, ..positions]`, with a value for each position of the kernel.
    Response,
}

impl Side {
    /// The two tensors that give this one, in the order of an op's operands.
    pub fn operands(self) -> [Self; 2] {
        match self {
            Self::Response => [Self::Signal, Self::Weight],
            Self::Signal => [Self::Response, Self::Weight],
            Self::Weight => [Self::Signal, Self::Response],
        }
    }
}

/// How the convolution's kernel slides along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slide {
    /// The length of the signal.
    pub samples: usize,
    /// The length of the kernel.
    pub taps: usize,
    /// The length of the response.
    pub positions: usize,
    /// The distance between positions.
    pub stride: usize,
    /// The distance between taps.
    pub dilation: usize,
    /// The padding before the signal. The padding after it follows from the lengths.
    pub padding: usize,
}

impl Slide {
    /// The number of samples, padding included, from the first that is read to the last.
    pub fn span(&self) -> usize {
        (self.positions - 1) * self.stride + (self.taps - 1) * self.dilation + 1
    }
}

/// The sizes of a convolution of one to three axes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    /// The number of signals.
    pub batch: usize,
    /// The number of groups of channels, which are convolved independently.
    pub groups: usize,
    /// The channels of the signal in one group.
    pub signal_channels: usize,
    /// The channels of the response in one group.
    pub response_channels: usize,
    /// The sizes along each spatial axis.
    pub slides: Vec<Slide>,
}

const BATCH: Move = Some((0, 1));
const CHANNEL: Move = Some((1, 1));
/// Moves along the weight's first axis, which indexes the response's channels.
const FILTER: Move = Some((0, 1));

impl Geometry {
    /// The shape of one of the three tensors.
    pub fn shape(&self, side: Side) -> Vec<usize> {
        let Self { batch, groups, signal_channels, response_channels, .. } = *self;
        let (leading, len): (_, fn(&Slide) -> usize) = match side {
            Side::Signal => ([batch, groups * signal_channels], |slide| slide.samples),
            Side::Weight => ([groups * response_channels, signal_channels], |slide| slide.taps),
            Side::Response => ([batch, groups * response_channels], |slide| slide.positions),
        };
        leading.into_iter().chain(self.slides.iter().map(len)).collect()
    }

    /// The contractions that, run in order, compute `result` from [`Side::operands`]. A bias has a
    /// value for each channel of the result.
    pub(crate) fn contractions<'a>(
        &self,
        result: Side,
        [lhs, rhs]: [Member<'a>; 2],
        bias: Option<&Strided>,
        output: &'a Strided,
    ) -> Vec<Contraction> {
        let (bias, output) =
            (bias.map(|bias| Member::new(bias, false)), Member::new(output, false));
        let mut members = [lhs, rhs, output];
        let slots = result.operands().into_iter().chain([result]);
        let slot = |side: Side| slots.clone().position(|other| other == side).unwrap_or_default();
        let [signal, weight, response] = [Side::Signal, Side::Weight, Side::Response].map(slot);
        let index = |len: usize, moves: [Move; 3]| {
            let mut by_slot = [None; 3];
            [by_slot[signal], by_slot[weight], by_slot[response]] = moves;
            let [lhs, rhs, output] = by_slot;
            let bias = output.filter(|(axis, _)| *axis == 1).map(|(_, step)| (0, step));
            Index { len, lhs, rhs, bias, output }
        };
        let contract = |indices: &[Index], [lhs, rhs, output]: &[Member<'_>; 3]| {
            Contraction::new(indices, [lhs, rhs], bias.as_ref(), output)
        };

        let (c, o) = (self.signal_channels as isize, self.response_channels as isize);
        let leading = [
            index(self.groups, [Some((1, c)), Some((0, o)), Some((1, o))]),
            index(self.batch, [BATCH, None, BATCH]),
            index(self.response_channels, [None, FILTER, CHANNEL]),
            index(self.signal_channels, [CHANNEL, CHANNEL, None]),
        ];
        let slides = || (2..).zip(&self.slides);
        if result != Side::Signal {
            let mut indices = leading.to_vec();
            for (axis, slide) in slides() {
                let by = |step: usize| Some((axis, step as isize));
                indices.push(index(slide.positions, [by(slide.stride), None, by(1)]));
                indices.push(index(slide.taps, [by(slide.dilation), by(1), None]));
                members[signal].starts[axis] = -(slide.padding as isize);
            }
            return vec![contract(&indices, &members)];
        }

        let mut contractions = Vec::new();
        if self.slides.iter().any(Slide::skips_samples) {
            let mut nothing = leading.to_vec();
            nothing.push(index(0, [None; 3]));
            nothing
                .extend(slides().map(|(axis, s)| index(s.samples, [Some((axis, 1)), None, None])));
            contractions.push(contract(&nothing, &members));
        }
        let mut pieces = vec![(leading.to_vec(), members)];
        for (axis, slide) in slides() {
            let by = |step: usize| Some((axis, step as isize));
            let (period, back) = (slide.period(), slide.dilation * slide.period() / slide.stride);
            let cut = |(indices, members): &(Vec<Index>, [Member<'a>; 3])| -> Vec<_> {
                let of_class = |class: PhaseClass| {
                    let (mut indices, mut members) = (indices.clone(), members.clone());
                    indices.extend([
                        index(class.phases, [by(slide.dilation), by(1), None]),
                        index(class.steps, [by(slide.stride), None, by(1)]),
                        index(class.taps, [None, by(period), Some((axis, -(back as isize)))]),
                    ]);
                    members[signal].starts[axis] = class.first_sample;
                    members[weight].starts[axis] = class.first_phase as isize;
                    members[response].starts[axis] = class.first_step;
                    (indices, members)
                };
                slide.phase_classes().map(of_class).collect()
            };
            pieces = pieces.iter().flat_map(cut).collect();
        }
        contractions.extend(pieces.iter().map(|(indices, members)| contract(indices, members)));
        contractions
    }
}

/// The phases that have the same number of taps, in a polyphase split of a transposed convolution.
///
/// Taps `phase + j·period` reach the samples `step·stride + phase·dilation − padding` and no others,
/// so each class is a dense problem in which nothing multiplies the zeros between positions.
struct PhaseClass {
    first_phase: usize,
    phases: usize,
    taps: usize,
    first_step: isize,
    steps: usize,
    first_sample: isize,
}

impl Slide {
    /// The distance between taps that reach the same samples: `stride / gcd(stride, dilation)`.
    fn period(&self) -> usize {
        let (mut divisor, mut rest) = (self.stride, self.dilation);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        self.stride / divisor
    }

    /// Whether some samples belong to no phase.
    fn skips_samples(&self) -> bool {
        self.period().min(self.taps) < self.stride
    }

    fn phase_classes(&self) -> impl Iterator<Item = PhaseClass> {
        let (period, stride) = (self.period(), self.stride as isize);
        let (fewest, longer) = (self.taps / period, self.taps % period);
        let classes = [(0, longer, fewest + 1), (longer, period - longer, fewest)];
        classes.into_iter().filter_map(move |(first_phase, phases, taps)| {
            let shift = |phase: usize| (phase * self.dilation) as isize - self.padding as isize;
            let first_step = -shift(first_phase + phases.checked_sub(1)?).div_euclid(stride);
            let last_step = (self.samples as isize - 1 - shift(first_phase)).div_euclid(stride);
            let steps = (last_step + 1 - first_step).max(0) as usize;
            let first_sample = first_step * stride + shift(first_phase);
            (taps * steps > 0).then_some(PhaseClass {
                first_phase,
                phases,
                taps,
                first_step,
                steps,
                first_sample,
            })
        })
    }
}
