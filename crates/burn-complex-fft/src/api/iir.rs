//! IIR filters, with the coefficients and the results of `scipy.signal`.

use burn::tensor::Tensor;
use burn_backend::{Backend, Shape, TensorMetadata};
use burn_complex::backend::Format;
use burn_complex::contract::dtype::{cast, promote, wider, working_dtype};
use burn_complex::contract::{Form, Values, exactly, expect_one_device, only, zero_storage};
use burn_complex::ops::filter::{Cascade, Filter, MOST_STATES, joined, len, piece};
use burn_complex::ops::fused::{Operand, Output, Port, Z, evaluate, map};
use burn_complex::ops::movement::{Movement, reshape};
use burn_complex::ops::sum::spread;

use super::Signal;

/// The highest order of [`lfilter`].
pub const MAX_FILTER_ORDER: usize = MOST_STATES;

/// A checked filter, whose coefficients are divided by each `a₀` and have the rank of its signal.
struct Design<B: Backend> {
    name: &'static str,
    cascade: Cascade,
    taps: Values<B>,
}

impl<B: Backend> Design<B> {
    /// From `b`, `a₀` and the rest of `a`, padded to the order. `shapes` are those that the user gave:
    /// a last axis of coefficients, after one of sections if `has_sections`.
    fn new(
        name: &'static str,
        taps: [Values<B>; 3],
        (shapes, has_sections): ([Shape; 2], bool),
        signal: &Form,
    ) -> Self {
        let (axes, rank) = (shapes[0].rank() - 1 - usize::from(has_sections), signal.shape.rank());
        let sections = if has_sections { shapes[0][axes] } else { 1 };
        let (cascade, format) = (Cascade { sections, order: len(&taps[2]) }, taps[0].format());
        assert!(
            format == Format::Real || signal.format != Format::Real,
            "{name}: complex coefficients need a complex signal; convert it with `Tensor::from_real`"
        );
        assert!(
            axes < rank
                && broadcast(&[&shapes[0][..axes], &shapes[1][..axes], &signal.shape[..rank - 1]])
                    .is_some(),
            "{name}: the signal is {}, and the coefficients are {} and {}; their leading axes must broadcast",
            signal.shape,
            shapes[0],
            shapes[1]
        );
        let dtype = working_dtype(wider(taps[0].dtype(), taps[1].dtype()));
        let [b, first, rest] = taps.map(|values| values.map(|part| cast::<B>(part, dtype)));
        let leading = shapes.each_ref().map(|shape| &shape[..shape.rank() - 1]);
        let leading = broadcast(&leading).expect("they fit");
        let shape = [&vec![1; rank - 1 - axes], &leading[..axes], &[sections * cascade.stride()]];
        let shape = Shape::from(shape.concat());
        if shape.contains(&0) {
            return Self {
                name,
                cascade,
                taps: zero_storage::<B>(format, shape, dtype, b.first()),
            };
        }
        let halves = [b, rest].map(|half| {
            let shape = [&leading[..], &[len(&half)]].concat();
            spread::<B>(half, shape.into())
        });
        let divided =
            map::<B, 2>(name, [joined::<B>(halves.into()), first], format, |[tap, first]| {
                match format {
                    Format::Real => tap.map(|part| part / first.re),
                    _ => tap.divide(first),
                }
            });
        Self { name, cascade, taps: reshape::<B>(divided, shape) }
    }

    fn of_polynomials([b, a]: [Values<B>; 2], signal: &Form) -> Self {
        let (shapes, order) =
            ([&b, &a].map(TensorMetadata::shape), len(&b).max(len(&a)).max(2) - 1);
        assert!(
            len(&b) > 0 && len(&a) > 0,
            "lfilter: needs some coefficients, got {} and {}",
            shapes[0],
            shapes[1]
        );
        assert!(
            order <= MAX_FILTER_ORDER,
            "lfilter: the order is {order}, over the limit of {MAX_FILTER_ORDER}; use `sosfilt`, or `fft_convolve` for a long numerator"
        );
        expect_one_device::<B>("lfilter", &[b.clone(), a.clone()]);
        let taps = [piece::<B>(&b, 0, order + 1), piece::<B>(&a, 0, 1), piece::<B>(&a, 1, order)];
        Self::new("lfilter", taps, (shapes, false), signal)
    }

    fn of_sections(name: &'static str, sections: Values<B>, signal: &Form) -> Self {
        let shape = sections.shape();
        assert!(
            matches!(shape[..], [.., count, 6] if count > 0),
            "{name}: the sections are {shape}, but must be [.., count, 6]: one or more of b₀, b₁, b₂, a₀, a₁, a₂"
        );
        let taps = Movement::Split(shape.rank() - 1, vec![3, 1, 2]).apply::<B>(vec![sections]);
        Self::new(name, exactly(taps), ([shape.clone(), shape], true), signal)
    }

    fn run(&self, signal: Values<B>, state: Option<Values<B>>) -> Vec<Values<B>> {
        let (&Self { name, cascade, .. }, dtype, has_state) =
            (self, signal.dtype(), state.is_some());
        let inputs: Vec<_> = [signal, self.taps.clone()].into_iter().chain(state).collect();
        let (shapes, steps): (Vec<_>, _) =
            (inputs.iter().map(TensorMetadata::shape).collect(), len(&inputs[0]));
        let lines =
            broadcast(&shapes.iter().map(|shape| &shape[..shape.rank() - 1]).collect::<Vec<_>>());
        let Some(lines) =
            lines.filter(|_| inputs.get(2).is_none_or(|state| len(state) == cascade.states()))
        else {
            panic!(
                "{name}: the state is {}, but a signal of {} needs {} values for each line; pass `None` to start from rest",
                shapes[2],
                shapes[0],
                cascade.states()
            )
        };
        expect_one_device::<B>(name, &inputs);
        if steps == 0 || lines.contains(&0) {
            let shape = [&lines[..], &[steps]].concat().into();
            let empty = zero_storage::<B>(inputs[0].format(), shape, dtype, inputs[0].first());
            return [empty].into_iter().chain(inputs.into_iter().skip(2)).collect();
        }
        let mut outputs =
            Filter { name, cascade, reverse: false, has_state }.apply::<B>(promote::<B>(inputs));
        // The state keeps its digits, which a pole near one would miss.
        outputs[0] = outputs[0].clone().map(|part| cast::<B>(part, dtype));
        outputs
    }

    fn stream<const D: usize, K: Signal<B>>(
        &self,
        signal: Values<B>,
        state: Option<Tensor<B, D, K>>,
    ) -> (Tensor<B, D, K>, Tensor<B, D, K>) {
        let rest = || piece::<B>(&signal, len(&signal), self.cascade.states());
        let state = state.map_or_else(rest, K::store);
        exactly(self.run(signal, Some(state))).map(K::load).into()
    }
}

/// The shape that `shapes` broadcast to, with their last axes aligned.
fn broadcast(shapes: &[&[usize]]) -> Option<Vec<usize>> {
    let mut whole = vec![1; shapes.iter().map(|shape| shape.len()).max()?];
    for shape in shapes {
        for (all, &own) in whole.iter_mut().rev().zip(shape.iter().rev()) {
            *all = (*all == 1).then_some(own).or((own == 1 || own == *all).then_some(*all))?;
        }
    }
    Some(whole)
}

/// Filters the last axis from rest: `a₀·y[t] = Σ b[k]·x[t − k] − Σ a[k]·y[t − k]`, the second sum from `k = 1`.
///
/// `b` and `a` are real, or complex for a complex signal. Their leading axes broadcast against the signal's, so each
/// line may have a filter of its own. All three get gradients. As everywhere, a high order with close poles loses
/// digits, which [`sosfilt`] keeps.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let (b, a) = (Tensor::<Flex, 1>::from([1.0]), Tensor::from([1.0, -0.5]));
/// let decay = lfilter(Tensor::<Flex, 1>::from([1.0, 0.0, 0.0]), b, a);
/// assert_eq!(decay.into_data(), TensorData::from([1.0_f32, 0.5, 0.25]));
/// ```
///
/// # Panics
/// If the shapes do not fit, or the order is over [`MAX_FILTER_ORDER`].
pub fn lfilter<B: Backend, const D: usize, const E: usize, K: Signal<B>, C: Signal<B>>(
    signal: Tensor<B, D, K>,
    b: Tensor<B, E, C>,
    a: Tensor<B, E, C>,
) -> Tensor<B, D, K> {
    let signal = K::store(signal);
    K::load(only(
        Design::<B>::of_polynomials([b, a].map(C::store), &Form::of(&signal)).run(signal, None),
    ))
}

/// [`lfilter`] of one chunk of a stream. It takes and returns SciPy's `zi`, as `[.., order]`; `None` is rest.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let (b, a) = (Tensor::<Flex, 1>::from([1.0]), Tensor::from([1.0, -0.5]));
/// let (_, state) = lfilter_with_state(Tensor::<Flex, 1>::from([1.0, 0.0]), b.clone(), a.clone(), None);
/// let (next, _) = lfilter_with_state(Tensor::from([0.0]), b, a, Some(state));
/// assert_eq!(next.into_scalar(), 0.25);
/// ```
pub fn lfilter_with_state<
    B: Backend,
    const D: usize,
    const E: usize,
    K: Signal<B>,
    C: Signal<B>,
>(
    signal: Tensor<B, D, K>,
    b: Tensor<B, E, C>,
    a: Tensor<B, E, C>,
    state: Option<Tensor<B, D, K>>,
) -> (Tensor<B, D, K>, Tensor<B, D, K>) {
    let signal = K::store(signal);
    Design::<B>::of_polynomials([b, a].map(C::store), &Form::of(&signal)).stream(signal, state)
}

/// [`lfilter`] by one section of order two after another. `sections` is `[.., count, 6]`, as SciPy's filter design
/// gives it with `output="sos"`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let sum_twice = Tensor::<Flex, 2>::from([[1.0, 0.0, 0.0, 1.0, -1.0, 0.0]; 2]);
/// let output = sosfilt(Tensor::<Flex, 1>::from([1.0, 0.0, 0.0]), sum_twice);
/// assert_eq!(output.into_data(), TensorData::from([1.0_f32, 2.0, 3.0]));
/// ```
pub fn sosfilt<B: Backend, const D: usize, const E: usize, K: Signal<B>, C: Signal<B>>(
    signal: Tensor<B, D, K>,
    sections: Tensor<B, E, C>,
) -> Tensor<B, D, K> {
    let signal = K::store(signal);
    K::load(only(
        Design::<B>::of_sections("sosfilt", C::store(sections), &Form::of(&signal))
            .run(signal, None),
    ))
}

/// [`sosfilt`] of one chunk of a stream, as [`lfilter_with_state`]. The state is `[.., 2·count]`, a section at a time.
pub fn sosfilt_with_state<
    B: Backend,
    const D: usize,
    const E: usize,
    K: Signal<B>,
    C: Signal<B>,
>(
    signal: Tensor<B, D, K>,
    sections: Tensor<B, E, C>,
    state: Option<Tensor<B, D, K>>,
) -> (Tensor<B, D, K>, Tensor<B, D, K>) {
    let signal = K::store(signal);
    Design::<B>::of_sections("sosfilt", C::store(sections), &Form::of(&signal))
        .stream(signal, state)
}

/// [`sosfilt`] forwards and then backwards, which shifts no phase. As in SciPy, each end is extended by `padding`
/// samples of its odd mirror image, and each pass starts in the steady state of its first sample.
///
/// The default padding is `6·count + 3`. SciPy's is 3 less for a filter of odd order.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let smoothing = Tensor::<Flex, 2>::from([[0.5, 0.0, 0.0, 1.0, -0.5, 0.0]]);
/// let steady = Tensor::<Flex, 1>::ones([20], &Default::default());
/// assert!(sosfiltfilt(steady.clone(), smoothing, None).all_close(steady, None, None));
/// ```
///
/// # Panics
/// Unless the signal is longer than the padding.
pub fn sosfiltfilt<B: Backend, const D: usize, const E: usize, K: Signal<B>, C: Signal<B>>(
    signal: Tensor<B, D, K>,
    sections: Tensor<B, E, C>,
    padding: Option<usize>,
) -> Tensor<B, D, K> {
    const NAME: &str = "sosfiltfilt";
    let (steps, dtype, last) = (signal.dims()[D - 1], signal.dtype(), D as isize - 1);
    let form = Form { format: K::FORMAT, shape: Shape::from(signal.dims()) };
    let design = Design::<B>::of_sections(NAME, C::store(sections), &form);
    let padding = padding.unwrap_or(6 * design.cascade.sections + 3);
    assert!(
        steps > padding,
        "{NAME}: the signal has {steps} samples, but needs more than the padding of {padding}; pad less"
    );
    let signal = K::store(signal).map(|part| cast::<B>(part, wider(dtype, design.taps.dtype())));
    if form.shape.contains(&0) || design.taps.shape().contains(&0) {
        return K::load(only(design.run(signal, None)).map(|part| cast::<B>(part, dtype)));
    }
    let taps = design.taps.clone().map(|part| cast::<B>(part, signal.dtype()));

    let flipped = |values: Values<B>| K::store(K::load::<D>(values).flip([last]));
    let mirrored = |edge: usize, first: usize| {
        let operands = [piece::<B>(&signal, edge, 1), flipped(piece::<B>(&signal, first, padding))];
        map::<B, 2>(NAME, operands, K::FORMAT, |[edge, x]| edge + edge - x)
    };
    let extended = match padding {
        0 => signal.clone(),
        _ => joined::<B>(vec![
            mirrored(0, 1),
            signal.clone(),
            mirrored(steps - 1, steps - 1 - padding),
        ]),
    };
    // In a steady state, the first sample passes with the gain at frequency zero, and the rest starts from rest.
    let gains = gains_at_zero::<B>(NAME, taps);
    let pass = |x: Values<B>| {
        let first = piece::<B>(&x, 0, 1);
        let rest = map::<B, 2>(NAME, [x, first.clone()], K::FORMAT, |[x, first]| x - first);
        let steady = gains.iter().fold(first, |level, gain| {
            map::<B, 2>(NAME, [level, gain.clone()], K::FORMAT, |[level, gain]| level * gain)
        });
        let operands = [only(design.run(rest, None)), steady];
        flipped(map::<B, 2>(NAME, operands, K::FORMAT, |[y, steady]| y + steady))
    };
    K::load(piece::<B>(&pass(pass(extended)), padding, steps).map(|part| cast::<B>(part, dtype)))
}

/// The gain at frequency zero of each few second-order sections.
fn gains_at_zero<B: Backend>(name: &'static str, taps: Values<B>) -> Vec<Values<B>> {
    /// The taps of one formula, which grows with them.
    const MOST: usize = 5 * 4;
    let format = if taps.format() == Format::Real { Format::Real } else { Format::Split };
    let (taps, count) = (taps.clone().into_format::<B>(format), len(&taps));
    let gain = |first: usize| {
        let (own, mut dims) = (MOST.min(count - first), taps.shape());
        let last = dims.rank() - 1;
        dims[last] = 1;
        let port = Port::of(Form { format, shape: dims.clone() });
        let operand = Operand::<B> { values: piece::<B>(&taps, first, own), dims };
        only(evaluate(name, vec![operand], None, |_, floats| {
            let tap = |at: usize| {
                Z::of(&floats[0][at..].iter().copied().step_by(own).collect::<Vec<_>>())
            };
            let sections = (0..own).step_by(5).map(|start| {
                let [b0, b1, b2, a1, a2] = core::array::from_fn(|at| tap(start + at));
                (b0 + b1 + b2).divide(a1.plus(1.0) + a2)
            });
            let Z { re, im } = sections.reduce(|all, one| all * one).expect("there is a section");
            vec![Output {
                port,
                floats: if format == Format::Real { vec![re] } else { vec![re, im] },
            }]
        }))
    };
    (0..count).step_by(MOST).map(gain).collect()
}
