//! Einstein summation, as products of two operands at a time.

use alloc::{vec, vec::Vec};
use core::marker::PhantomData;

use burn::tensor::Tensor;
use burn_backend::{Backend, Shape, TensorMetadata};

use crate::backend::{ComplexTensorBackend, Format};
use crate::contract::dtype::{in_at_least_f32, promote};
use crate::contract::{Values, expect_one_device, only, zero_storage};
use crate::ops::fused::map;
use crate::ops::linalg::Matrix;
use crate::ops::movement::reshape;
use crate::ops::product::multiply;
use crate::ops::sum::{fit_for_burn, sum};
use crate::plan::equation::{Equation, Label};
use crate::storage::{loaded, stored, stored_real};
use crate::{Complex, Layout};

const NAME: &str = "einsum";

/// An operand of [`einsum`]. A real or complex tensor of any rank converts into one.
#[derive(Clone, Debug)]
pub struct EinsumOperand<B: Backend, L>(Values<B>, PhantomData<L>);

impl<B: Backend, const D: usize, L: Layout<B>> From<Tensor<B, D, Complex<L>>>
    for EinsumOperand<B, L>
{
    fn from(z: Tensor<B, D, Complex<L>>) -> Self {
        Self(stored(z), PhantomData)
    }
}

impl<B: Backend, const D: usize, L: Layout<B>> From<Tensor<B, D>> for EinsumOperand<B, L> {
    fn from(x: Tensor<B, D>) -> Self {
        Self(stored_real(x), PhantomData)
    }
}

/// Sums products of the operands' entries, as `torch.einsum` does: with `...`, repeated letters, and an
/// optional `->`. A result with no axes has shape `[1]`.
///
/// Operands are multiplied two at a time, and the cheapest pair goes first.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let spectra = Tensor::<Flex, 3, Complex>::random_normal([6, 129, 50], 1.0, &device);
/// let mask = Tensor::<Flex, 2>::ones([129, 50], &device);
/// let covariances: Tensor<_, 3, Complex> =
///     einsum("ft,mft,nft->fmn", [mask.into(), spectra.clone().into(), spectra.conj().into()]);
/// assert_eq!(covariances.dims(), [129, 6, 6]);
/// ```
///
/// # Panics
/// If the equation does not suit the operands, or the rank of the result.
pub fn einsum<B: Backend, const D: usize, L: Layout<B>>(
    equation: &str,
    operands: impl IntoIterator<Item = EinsumOperand<B, L>>,
) -> Tensor<B, D, Complex<L>> {
    let inputs: Vec<_> = operands.into_iter().map(|operand| operand.0).collect();
    let shapes: Vec<_> = inputs.iter().map(|input| input.shape().to_vec()).collect();
    let Equation { operands, output, lens } = Equation::new(equation, &shapes)
        .unwrap_or_else(|reason| panic!("{NAME}: in {equation:?}, {reason}"));
    let shape = shape_of(output.iter().map(|label| lens[label]));
    assert!(shape.rank() == D, "{NAME}: {equation:?} gives {shape}, which is not of rank {D}");
    expect_one_device::<B>(NAME, &inputs);
    let (inputs, format) = (promote::<B>(inputs), L::Backend::FORMAT);
    if lens.values().any(|&len| len == 0) {
        return loaded(zero_storage::<B>(format, shape, inputs[0].dtype(), inputs[0].first()));
    }
    let result = in_at_least_f32::<B>(inputs, |inputs| {
        // This packs each gradient too, which comes back as a permuted view.
        let inputs = inputs.into_iter().map(fit_for_burn::<B>);
        let mut terms: Vec<_> = inputs.zip(operands).map(Term::<B>::new).collect();
        while let Some([first, second]) = cheapest_pair(&terms, &output) {
            let needed = needed_after(&terms, [first, second], &output);
            let rhs = terms.remove(second);
            let product = terms.remove(first).times(rhs, &needed, format);
            terms.insert(first, product);
        }
        vec![only(terms).summed(|label| output.contains(label)).grouped(&[&output])]
    });
    loaded(reshape::<B>(only(result), shape).into_format::<B>(format))
}

/// The labels of the output, and of the terms other than `pair`.
fn needed_after<B: Backend>(terms: &[Term<B>], pair: [usize; 2], output: &[Label]) -> Vec<Label> {
    let others = terms.iter().enumerate().filter(|(at, _)| !pair.contains(at));
    others
        .flat_map(|(_, term)| &term.axes)
        .map(|axis| axis.0)
        .chain(output.iter().copied())
        .collect()
}

/// The two terms whose product takes the fewest multiplications, and then has the fewest values. Outer products come
/// last, since a cheap one makes every later step dear.
fn cheapest_pair<B: Backend>(terms: &[Term<B>], output: &[Label]) -> Option<[usize; 2]> {
    let pairs = (0..terms.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
    pairs.min_by_key(|&pair| {
        let ([lhs, rhs], needed) = (pair.map(|at| &terms[at]), needed_after(terms, pair, output));
        let axes = lhs.axes.iter().chain(rhs.axes.iter().filter(|axis| !lhs.has(&axis.0)));
        let cost =
            axes.fold([1_usize; 2], |[work, size], (label, len)| match needed.contains(label) {
                true => [work.saturating_mul(*len), size.saturating_mul(*len)],
                false if lhs.has(label) && rhs.has(label) => [work.saturating_mul(*len), size],
                false => [work, size],
            });
        (!lhs.axes.iter().any(|axis| rhs.has(&axis.0)), cost)
    })
}

fn shape_of(lens: impl Iterator<Item = usize>) -> Shape {
    Some(lens.collect::<Shape>()).filter(|shape| !shape.is_empty()).unwrap_or_else(|| [1].into())
}

/// An operand, with the label and the length of each axis. None has length 1, so none broadcasts.
struct Term<B: Backend> {
    values: Values<B>,
    axes: Vec<(Label, usize)>,
}

impl<B: Backend> Term<B> {
    fn of(values: Values<B>, axes: Vec<(Label, usize)>) -> Self {
        Self { values: reshape::<B>(values, shape_of(axes.iter().map(|axis| axis.1))), axes }
    }

    /// Takes the diagonal of any two axes that have one label.
    fn new((values, labels): (Values<B>, Vec<Label>)) -> Self {
        let axes: Vec<_> =
            labels.into_iter().zip(values.shape().to_vec()).filter(|axis| axis.1 != 1).collect();
        let mut term = Self::of(values, axes);
        let repeat = |axes: &[_]| {
            (0..axes.len())
                .find_map(|at| Some([axes[..at].iter().position(|axis| *axis == axes[at])?, at]))
        };
        while let Some(pair) = repeat(&term.axes) {
            let order: Vec<_> =
                (0..term.axes.len()).filter(|at| !pair.contains(at)).chain(pair).collect();
            let axes = order[..order.len() - 1].iter().map(|&at| term.axes[at]).collect();
            term = Self::of(Matrix::<B>::new(term.permuted(&order)).diagonal().into_values(), axes);
        }
        term
    }

    fn has(&self, label: &Label) -> bool {
        self.axes.iter().any(|axis| axis.0 == *label)
    }

    fn permuted(self, order: &[usize]) -> Values<B> {
        self.values.map(|part| match order.is_sorted() {
            true => part,
            false => {
                let order: Vec<_> = order.iter().copied().chain(order.len()..part.rank()).collect();
                B::float_permute(part, &order)
            }
        })
    }

    /// Permutes and reshapes the values so that each group of labels is one axis.
    fn grouped(self, groups: &[&[Label]]) -> Values<B> {
        let place = |label: &Label| self.axes.iter().position(|axis| axis.0 == *label);
        let places: Vec<Vec<_>> =
            groups.iter().map(|group| group.iter().filter_map(place).collect()).collect();
        let lens =
            places.iter().map(|group| group.iter().map(|&at| self.axes[at].1).product::<usize>());
        let shape = lens.collect();
        reshape::<B>(self.permuted(&places.concat()), shape)
    }

    fn summed(self, keeps: impl Fn(&Label) -> bool) -> Self {
        let shape =
            shape_of(self.axes.iter().map(|(label, len)| if keeps(label) { *len } else { 1 }));
        Self::of(
            sum::<B>(self.values, shape),
            self.axes.into_iter().filter(|axis| keeps(&axis.0)).collect(),
        )
    }

    /// The product, summed over each label that is not `needed` later.
    fn times(self, other: Self, needed: &[Label], format: Format) -> Self {
        let lhs = self.summed(|label| needed.contains(label) || other.has(label));
        let rhs = other.summed(|label| needed.contains(label) || lhs.has(label));
        // A gradient is packed as its operand is seen, so the last axes had better stay last.
        let ends_alone =
            |own: &Self, other: &Self| own.axes.last().is_some_and(|axis| !other.has(&axis.0));
        let swaps = ends_alone(&lhs, &rhs) && !ends_alone(&rhs, &lhs);
        let (lhs, rhs) = if swaps { (rhs, lhs) } else { (lhs, rhs) };
        let (shared, rows): (Vec<_>, Vec<_>) = lhs.axes.iter().partition(|axis| rhs.has(&axis.0));
        let (batch, inner): (Vec<_>, Vec<_>) =
            shared.into_iter().partition(|axis: &(Label, usize)| needed.contains(&axis.0));
        let columns: Vec<_> = rhs.axes.iter().copied().filter(|axis| !lhs.has(&axis.0)).collect();
        let axes = [&batch[..], &rows, &columns].concat();
        let [batch, rows, inner, columns] = [batch, rows, inner, columns]
            .map(|axes| axes.into_iter().map(|axis| axis.0).collect::<Vec<_>>());

        // A product takes any strides along its batch axes, so merging those would only add a copy.
        let groups = |matrix| batch.chunks(1).chain::<[&[Label]; 2]>(matrix).collect::<Vec<_>>();
        let (mut lhs, rhs) =
            (lhs.grouped(&groups([&rows, &inner])), rhs.grouped(&groups([&inner, &columns])));
        if inner.is_empty() {
            return Self::of(map::<B, 2>(NAME, [lhs, rhs], format, |[lhs, rhs]| lhs * rhs), axes);
        }
        if rhs.format() == Format::Real {
            lhs = lhs.into_format::<B>(format);
        }
        Self::of(multiply::<B>(NAME, [lhs, rhs], None, format), axes)
    }
}
