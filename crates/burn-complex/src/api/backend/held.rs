//! What a complex tensor of either layout holds.
//!
//! Burn builds `roll` and `pad` from slices, flips, zeros and assignments. Those only note which boxes go
//! where, and the first use of the values copies all the boxes with one op. A conjugate waits too, since a
//! product takes one for free, and so does a new axis, since Burn builds `stack` from those.

use alloc::{sync::Arc, vec, vec::Vec};
use core::panic::RefUnwindSafe;

use burn_backend::tensor::Device;
use burn_backend::{Backend, DType, Shape, TensorMetadata};
use spin::Mutex;

use crate::contract::{Form, Values, only, run};
use crate::formula::Function;
use crate::ops::elementwise;
use crate::ops::fill::zeros;
use crate::ops::movement::{Movement, Region, Span, Stack, reshape};
use crate::ops::product::transposed_shape;
use crate::plan::copy::overlap;

/// The most boxes in a deferred tensor. Each is compared with all the others, and keeps its source alive.
const MOST_PIECES: usize = 8;
/// A slice waits only if its source has at most this many values, or this many times its own. Waiting keeps the
/// source from being freed or changed in place, and costs a gradient of the source's size.
const SMALL_SOURCE: usize = 1 << 14;
const LARGEST_RATIO: usize = 8;
/// NdArray refuses more axes, which it should do at the call and not at the first use.
const MOST_AXES: usize = 6;

/// The values of a complex tensor, or the plan that will make them.
#[derive(Clone, Debug)]
pub struct Held<B: Backend>(Content<B>);

#[derive(Clone, Debug)]
enum Content<B: Backend> {
    Stored(Stored<B>),
    /// Clones share it, so that it runs once.
    Deferred(Arc<Deferred<B>>),
}

#[derive(Clone, Debug)]
struct Stored<B: Backend> {
    values: Values<B>,
    /// Shared by clones alone, which shows that two boxes have one source.
    identity: Arc<()>,
    takes_views: bool,
}

#[derive(Debug)]
struct Deferred<B: Backend> {
    form: Form,
    dtype: DType,
    device: Device<B>,
    state: Mutex<State<B>>,
}

// Nothing that can panic runs under the lock.
impl<B: Backend> RefUnwindSafe for Deferred<B> {}

#[derive(Clone, Debug)]
enum State<B: Backend> {
    /// Zeros, with these pieces, which do not overlap.
    Planned(Vec<Piece<B>>),
    Conjugate(Values<B>, Conjugation),
    /// The same values, with a new axis of length 1.
    Unsqueezed(Values<B>),
    Done(Stored<B>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Conjugation {
    Plain,
    /// The last two axes are swapped too.
    Adjoint,
}

impl Conjugation {
    /// Puts the axes of values that have been conjugated in order.
    pub(crate) fn arrange<B: Backend>(self, values: Values<B>) -> Values<B> {
        let rank = values.shape().rank();
        match self {
            Self::Plain => values,
            Self::Adjoint => values.map(|part| B::float_swap_dims(part, rank - 2, rank - 1)),
        }
    }
}

/// A box of another tensor, and where it goes.
#[derive(Clone, Debug)]
struct Piece<B: Backend> {
    source: Stored<B>,
    from: Vec<Span>,
    to: Vec<Span>,
}

impl<B: Backend> Stored<B> {
    fn new(values: Values<B>, takes_views: bool) -> Self {
        Self { values, identity: Arc::new(()), takes_views }
    }
}

impl<B: Backend> Held<B> {
    /// With `takes_views`, the gradient of `values` may be any view: see [`Self::takes_views`].
    pub(crate) fn new(values: Values<B>, takes_views: bool) -> Self {
        Self(Content::Stored(Stored::new(values, takes_views)))
    }

    /// Zeros of a non-empty form.
    pub(crate) fn zeros(form: Form, device: Device<B>, dtype: DType) -> Self {
        Self::deferred(form, (device, dtype), State::Planned(Vec::new()))
    }

    fn deferred(form: Form, (device, dtype): (Device<B>, DType), state: State<B>) -> Self {
        let waits = form.storage_shape().rank() <= MOST_AXES;
        let deferred = Arc::new(Deferred { form, dtype, device, state: Mutex::new(state) });
        Self(if waits { Content::Deferred(deferred) } else { Content::Stored(deferred.force()) })
    }

    pub(crate) fn form(&self) -> Form {
        match &self.0 {
            Content::Stored(stored) => Form::of(&stored.values),
            Content::Deferred(deferred) => deferred.form.clone(),
        }
    }

    pub(crate) fn dtype(&self) -> DType {
        match &self.0 {
            Content::Stored(stored) => stored.values.dtype(),
            Content::Deferred(deferred) => deferred.dtype,
        }
    }

    pub(crate) fn device(&self) -> Device<B> {
        match &self.0 {
            Content::Stored(stored) => B::float_device(stored.values.first()),
            Content::Deferred(deferred) => deferred.device.clone(),
        }
    }

    /// Whether its gradient goes only to one of our kernels, or to a complex leaf. A sum or a join can then give it
    /// a view. Burn's own ops are slow on views, and misread some.
    pub(crate) fn takes_views(&self) -> bool {
        matches!(self.0, Content::Stored(Stored { takes_views: true, .. }))
    }

    pub(crate) fn into_values(self) -> Values<B> {
        self.into_stored().values
    }

    fn into_stored(self) -> Stored<B> {
        match self.0 {
            Content::Stored(stored) => stored,
            Content::Deferred(deferred) => deferred.force(),
        }
    }

    fn state(&self) -> Option<State<B>> {
        let Content::Deferred(deferred) = &self.0 else { return None };
        Some(deferred.state.lock().clone())
    }

    fn pieces(&self) -> Option<Vec<Piece<B>>> {
        let State::Planned(pieces) = self.state()? else { return None };
        Some(pieces)
    }

    pub(crate) fn conjugated(self, how: Conjugation) -> Self {
        let (Form { format, shape }, like) = (self.form(), (self.device(), self.dtype()));
        let shape = if how == Conjugation::Adjoint { transposed_shape(shape) } else { shape };
        Self::deferred(Form { format, shape }, like, State::Conjugate(self.into_values(), how))
    }

    /// The source and `true` if that is still to be conjugated in this way, or else the values and `false`.
    pub(crate) fn into_unconjugated(self, how: Conjugation) -> (Values<B>, bool) {
        match self.state() {
            Some(State::Conjugate(source, own)) if own == how => (source, true),
            _ => (self.into_values(), false),
        }
    }

    /// The source and its conjugation if that is still to be taken, or else the values.
    pub(crate) fn into_source(self) -> (Values<B>, Option<Conjugation>) {
        match self.state() {
            Some(State::Conjugate(source, how)) => (source, Some(how)),
            _ => (self.into_values(), None),
        }
    }

    /// The same values in another shape.
    pub(crate) fn reshape(self, shape: Shape) -> Self {
        let Form { format, shape: own } = self.form();
        let adds_an_axis = shape.rank() == own.rank() + 1
            && (0..shape.rank()).any(|dim| Stack(dim).with_axis(&own, 1) == shape);
        if !adds_an_axis || own.contains(&0) {
            return Self::new(reshape::<B>(self.into_values(), shape), false);
        }
        let like = (self.device(), self.dtype());
        Self::deferred(Form { format, shape }, like, State::Unsqueezed(self.into_values()))
    }

    /// The source, if that is still to be given the axis `dim`.
    fn without_axis(&self, dim: usize) -> Option<Values<B>> {
        let State::Unsqueezed(source) = self.state()? else { return None };
        (Stack(dim).with_axis(&source.shape(), 1) == self.form().shape).then_some(source)
    }

    /// All of this tensor as one box, of the tensor that it is a slice of if that is still to be taken.
    fn into_piece(self) -> Piece<B> {
        let whole = Span::whole(&self.form().shape);
        match self.pieces().as_deref() {
            Some([piece]) if piece.to == whole => piece.clone(),
            _ => Piece { source: self.into_stored(), from: whole.clone(), to: whole },
        }
    }

    /// The values at `spans`, none of which is empty.
    pub(crate) fn slice(self, spans: &[Span]) -> Self {
        let (format, like) = (self.form().format, (self.device(), self.dtype()));
        let Piece { source, from, .. } = self.into_piece();
        let from = from.iter().zip(spans).map(|(outer, inner)| outer.narrowed(inner)).collect();
        let shape: Shape = spans.iter().map(|span| span.len).collect();
        let waits = source.values.shape().num_elements()
            <= SMALL_SOURCE.max(LARGEST_RATIO * shape.num_elements());
        let pieces = vec![Piece { source, from, to: Span::whole(&shape) }];
        match waits {
            true => Self::deferred(Form { format, shape }, like, State::Planned(pieces)),
            false => Self::new(place(pieces, shape), false),
        }
    }

    /// This tensor with `values`, of the same device and dtype, at `spans`.
    pub(crate) fn assign(self, spans: Vec<Span>, values: Self) -> Self {
        let has_room = |pieces: &Vec<Piece<B>>| {
            pieces.len() < MOST_PIECES && !pieces.iter().any(|piece| overlap(&piece.to, &spans))
        };
        if let Some(mut pieces) = self.pieces().filter(has_room) {
            pieces.push(Piece { to: spans, ..values.into_piece() });
            return Self::deferred(
                self.form(),
                (self.device(), self.dtype()),
                State::Planned(pieces),
            );
        }
        let inputs = vec![self.into_values(), values.into_values()];
        Self::new(only(Movement::Assign(spans).apply::<B>(inputs)), false)
    }

    /// Joins non-empty tensors of one device and dtype.
    pub(crate) fn cat(tensors: Vec<Self>, dim: usize) -> Self {
        if let Some(sources) = tensors.iter().map(|z| z.without_axis(dim)).collect() {
            return Self::new(only(run::<B, _>(&Stack(dim), sources)), false);
        }
        if tensors.len() > MOST_PIECES || tensors.iter().all(|z| z.pieces().is_none()) {
            // Splitting smaller gradients takes one launch, whereas each view may take one.
            const LEAST_VIEWED: usize = 1 << 15;
            let gives_views = (tensors.iter())
                .all(|z| z.takes_views() && z.form().shape.num_elements() >= LEAST_VIEWED);
            let inputs = tensors.into_iter().map(Self::into_values).collect();
            return Self::new(only(Movement::Cat { dim, gives_views }.apply::<B>(inputs)), false);
        }
        let (mut shape, mut end) = (tensors[0].form().shape, 0);
        let placed = |z: Self| {
            let mut piece = z.into_piece();
            piece.to[dim].start = end;
            end += piece.to[dim].len;
            piece
        };
        let pieces = tensors.into_iter().map(placed).collect();
        shape[dim] = end;
        Self::new(place(pieces, shape), false)
    }
}

impl<B: Backend> Deferred<B> {
    fn force(self: Arc<Self>) -> Stored<B> {
        // The copy runs unlocked. If two threads make it, both keep the first.
        let state = self.state.lock().clone();
        let Form { format, ref shape } = self.form;
        let made = match state {
            State::Done(stored) => return stored,
            State::Planned(pieces) if !pieces.is_empty() => place(pieces, shape.clone()),
            State::Unsqueezed(source) => reshape::<B>(source, shape.clone()),
            State::Conjugate(source, how) if !shape.contains(&0) => {
                how.arrange::<B>(elementwise::apply::<B>(Function::Conj, vec![source], format))
            }
            _ => zeros::<B>(self.form.clone(), &self.device, self.dtype),
        };
        let (made, mut state) = (Stored::new(made, false), self.state.lock());
        if let State::Done(first) = &*state {
            return first.clone();
        }
        let plan = core::mem::replace(&mut *state, State::Done(made.clone()));
        // Freeing the sources may take long, so unlock first.
        drop((state, plan));
        made
    }
}

/// Zeros of `shape`, with some pieces.
fn place<B: Backend>(mut pieces: Vec<Piece<B>>, shape: Shape) -> Values<B> {
    if matches!(&pieces[..], [only] if only.to == Span::whole(&shape)) {
        let Piece { source, from, .. } = pieces.remove(0);
        return Movement::Slice(from).of::<B>(source.values);
    }
    // A source that is named once gets its gradient from one op, and not as a sum of several.
    let mut sources: Vec<Stored<B>> = Vec::new();
    let boxes = pieces.into_iter().map(|Piece { source, from, to }| {
        let known = sources.iter().position(|other| Arc::ptr_eq(&other.identity, &source.identity));
        let tensor = known.unwrap_or_else(|| {
            sources.push(source);
            sources.len() - 1
        });
        [Region { tensor, spans: from }, Region { tensor: 0, spans: to }]
    });
    let op = Movement::Place(boxes.collect(), vec![shape]);
    only(op.apply::<B>(sources.into_iter().map(|source| source.values).collect()))
}
