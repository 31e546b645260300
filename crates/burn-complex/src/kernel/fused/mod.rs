//! The kernel that runs a [`Program`], and its launches.

mod body;
mod code;
mod tensors;

use alloc::sync::Arc;
use alloc::{vec, vec::Vec};
use core::ops::RangeInclusive;

use cubecl::prelude::*;
use cubecl::server::Handle;

use self::body::Arguments;
use self::code::Code;
pub(super) use self::code::inline;
use self::tensors::Tensors;
use super::precision::working_type;
use super::{REVISION, Revision, bind, cube_count};
use crate::formula::program::{Node, Program, Step};
use crate::plan::fused::{Access, Grid, Place, Walk};
use crate::plan::limits::Limits;

/// What one kernel is specialised for.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Signature {
    name: &'static str,
    program: Arc<Program>,
    /// How each tensor is accessed: the operands first, then the outputs.
    accesses: Vec<Access>,
    /// The numbers of kept and of summed axes.
    axes: [usize; 2],
    lanes: usize,
    threads: usize,
    stages: RangeInclusive<u8>,
    has_partials: bool,
    /// Whether the first cubes take the last shares.
    is_reversed: bool,
    dtype: StorageType,
    is_shader: bool,
    revision: Revision,
}

impl Signature {
    fn tensor_of(&self, output: usize) -> usize {
        self.accesses.len() - self.program.outputs.len() + output
    }

    /// The reduced outputs that this launch writes: all of them in the last launch, and none before.
    fn reduced_outputs(&self) -> Vec<usize> {
        let is_last = *self.stages.end() == self.program.last_stage();
        self.program.reduced_outputs().filter(|_| is_last).collect()
    }

    fn needs(&self) -> Vec<Node> {
        let mut roots = self.program.floats_of(self.reduced_outputs());
        roots.extend(self.stages.clone().flat_map(|stage| self.program.stage(stage).roots));
        self.program.needs(&roots, |_| false)
    }

    /// Whether each tensor is bound.
    fn touches(&self) -> Vec<bool> {
        if !self.has_partials {
            return vec![true; self.accesses.len()];
        }
        let mut touches = vec![false; self.accesses.len()];
        for node in self.needs() {
            if let Step::Input { operand, .. } = self.program.steps[node] {
                touches[operand] = true;
            }
        }
        let written = self.stages.clone().flat_map(|stage| self.program.stage(stage).outputs);
        written
            .chain(self.reduced_outputs())
            .for_each(|output| touches[self.tensor_of(output)] = true);
        touches
    }
}

struct FusedKernel<R: Runtime> {
    signature: Arc<Signature>,
    settings: KernelSettings,
    client: ComputeClient<R>,
}

impl<R: Runtime> KernelMetadata for FusedKernel<R> {
    fn id(&self) -> KernelId {
        let KernelSettings { cube_dim, address_type, .. } = self.settings;
        let id = KernelId::new::<Self>().address_type(address_type).cube_dim(cube_dim);
        id.info(self.signature.clone())
    }

    fn address_type(&self) -> StorageType {
        self.settings.address_type.unsigned_type()
    }
}

impl<R: Runtime> CubeKernel for FusedKernel<R> {
    fn define(&self) -> KernelDefinition {
        let mut builder = KernelBuilder::default();
        builder.runtime_properties(R::target_properties());
        builder.device_properties(self.client.properties());
        define(builder, &self.signature, self.settings.clone())
    }
}

/// Declares the arguments in the order in which [`launch`] passes them.
fn define(
    mut builder: KernelBuilder,
    signature: &Signature,
    settings: KernelSettings,
) -> KernelDefinition {
    settings.address_type.register(&mut builder.scope);
    let (float, index, accesses) = (
        working_type(signature.dtype),
        settings.address_type.unsigned_type(),
        &signature.accesses[..],
    );
    let mut buffers = vec![Vec::new(); accesses.len()];
    for (tensor, _) in signature.touches().into_iter().enumerate().filter(|(_, touches)| *touches) {
        let ty = Type::new(signature.dtype).with_vector_size(accesses[tensor].vector);
        let declare = match tensor < signature.tensor_of(0) {
            true => KernelBuilder::input_array,
            false => KernelBuilder::output_array,
        };
        buffers[tensor] = (0..accesses[tensor].parts).map(|_| *declare(&mut builder, ty)).collect();
    }
    let partials = signature.has_partials.then(|| *builder.output_array(float.into()));

    let mut size = |()| *builder.scalar(index);
    let grid = Grid::default().map(&mut size);
    let lens = signature.axes.map(|axes| (1..axes).map(|_| size(())).collect());
    let place = Place::of_axes(signature.axes[0], signature.axes[1]);
    let count = accesses.iter().map(|access| access.place + 1).max().unwrap_or(0);
    let places = (0..count).map(|_| place.map(&mut size)).collect();
    let scalars = signature.program.steps.iter().filter(|step| matches!(step, Step::Scalar(_)));
    let scalars = scalars.map(|_| *builder.scalar(float)).collect();

    let tensors = Tensors { accesses, buffers, places };
    let arguments = Arguments { tensors, partials, grid, lens, scalars };
    let mut code = Code { scope: &mut builder.scope, float, index, is_shader: signature.is_shader };
    body::write(&mut code, signature, &arguments);
    let name = signature.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    builder.build(settings.kernel_name(format!("fused_{name}")))
}

/// A program, with the arguments of one call.
pub(crate) struct Launch<'a> {
    pub name: &'static str,
    pub program: &'a Arc<Program>,
    pub scalars: &'a [f64],
    pub walk: Walk,
    /// Whether the first stage takes the last positions first.
    pub starts_at_end: bool,
    /// The buffers of each operand, and then of each output.
    pub buffers: Vec<Vec<&'a Handle>>,
    /// Of the buffers.
    pub dtype: StorageType,
}

/// # Safety
/// The walk must describe these buffers, and the program must read and write only the floats that the walk
/// gives each tensor.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    limits: &Limits,
    fused: Launch<'_>,
) {
    let Launch { name, program, scalars, walk, starts_at_end, buffers, dtype } = fused;
    let (sums, last) = (program.sums().count(), program.last_stage());
    let (threads, grid) = Grid::new(&walk, sums, limits);
    let float = working_type(dtype);
    let partials = (sums > 0 && grid.shares > 1)
        .then(|| client.empty(sums * grid.shares * grid.outputs * float.size()));
    let floats = |buffer: &Handle| buffer.size_in_used() as usize / dtype.size();
    let lens = buffers.iter().flatten().copied().chain(&partials).map(floats);
    let address_type =
        AddressType::from_len_signed(lens.fold(grid.terms.max(grid.outputs), usize::max));

    let launches = if partials.is_some() { last } else { 0 };
    for first in 0..=launches {
        let stages = first..=if partials.is_some() { first } else { last };
        let is_idle = partials.is_some() && program.stage(first).roots.is_empty();
        let cubes = grid.cubes_across * if is_idle { 1 } else { grid.shares };
        let signature = Signature {
            name,
            program: program.clone(),
            accesses: walk.accesses.clone(),
            axes: [walk.kept.len(), walk.summed.len()],
            lanes: walk.lanes,
            threads,
            stages,
            has_partials: partials.is_some(),
            // The stages go to and fro, so that each starts on data that the last left in the cache.
            is_reversed: !is_idle && (first % 2 == 1) != starts_at_end,
            dtype,
            is_shader: limits.is_shader,
            revision: REVISION,
        };

        let settings = KernelSettings::default().address_type(address_type);
        let settings = settings.cube_dim(CubeDim::new_1d(threads as u32));
        let mut launcher = KernelLauncher::<R>::new(settings.clone());
        for ((parts, access), touches) in
            buffers.iter().zip(&walk.accesses).zip(signature.touches())
        {
            let ty = Type::new(dtype).with_vector_size(access.vector);
            let bound = parts.iter().filter(|_| touches);
            bound.for_each(|part| launcher.register_array(bind(part, dtype), ty));
        }
        partials
            .iter()
            .for_each(|buffer| launcher.register_array(bind(buffer, float), float.into()));
        let mut size = |size: usize| match address_type {
            AddressType::U32 => launcher.register_scalar(size as u32),
            AddressType::U64 => launcher.register_scalar(size as u64),
        };
        grid.map(&mut size);
        for lens in [&walk.kept, &walk.summed] {
            lens[..lens.len() - 1].iter().copied().for_each(&mut size);
        }
        walk.places.iter().for_each(|place| _ = place.map(&mut size));
        for &scalar in scalars {
            match dtype.size() {
                8 => launcher.register_scalar(scalar),
                _ => launcher.register_scalar(scalar as f32),
            }
        }

        let kernel =
            FusedKernel { signature: Arc::new(signature), settings, client: client.clone() };
        // SAFETY: a thread reads only at terms and outputs of the walk, and writes only at its own.
        unsafe {
            launcher.launch_unchecked(cube_count(client, cubes), kernel, client);
        }
    }
}
