//! An element-wise op on interleaved and real tensors as one kernel.

use alloc::vec::Vec;

use burn_backend::TensorMetadata;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::CubeDim;

use super::{broadcast_shape, result_format};
use crate::contract::cube::{CubeValues, allocate, with_one_layout};
use crate::formula::ElementwiseOp;
use crate::kernel::{self, RELEASE, elementwise::Signature};
use crate::plan::axes::merged_axes;
use crate::plan::storage::{Format, Storage};

pub(super) fn launch<R: CubeRuntime>(
    op: ElementwiseOp,
    operands: &[CubeValues<R>],
) -> CubeValues<R> {
    let operands: Vec<_> = operands.iter().cloned().map(with_one_layout).collect();
    let (shape, format) = (broadcast_shape(operands.iter().map(Storage::shape)), result_format(op));
    let output =
        allocate(op.function.name(), operands[0].first(), format.storage_shape(shape.clone()));
    let bind = |tensor: &CubeTensor<R>| kernel::bind(&tensor.handle, tensor.dtype.into());

    let complex: Vec<_> = operands.iter().map(|operand| operand.format() != Format::Real).collect();
    let layouts =
        operands.iter().map(|operand| (operand.shape(), &operand.first().meta.strides()[..]));
    let axes = merged_axes(&shape, layouts);
    let strides = complex.iter().enumerate().flat_map(|(operand, &complex)| {
        axes.iter().map(move |axis| axis.strides[operand] / if complex { 2 } else { 1 })
    });

    let inputs = |format: Format| {
        let matching = operands.iter().filter(move |operand| operand.format() == format);
        matching.map(|operand| bind(operand.first()))
    };
    let outputs = |wanted: Format| (format == wanted).then(|| bind(&output)).into_iter();
    let tensors = operands.iter().map(Storage::first);
    let address_type = tensors.fold(output.required_address_type(), |widest, tensor| {
        widest.max(tensor.required_address_type())
    });
    let (client, count) = (&output.client, shape.num_elements());
    let cube_dim = CubeDim::new(client, count);

    // SAFETY: units past `count` stop at once. The others write their own element of `output`, and
    // read each operand at a position inside its shape.
    unsafe {
        kernel::elementwise::elementwise::launch_unchecked::<R>(
            client,
            calculate_cube_count_elemwise(client, count, cube_dim),
            cube_dim,
            address_type,
            inputs(Format::Real).collect(),
            inputs(Format::Interleaved).collect(),
            outputs(Format::Real).collect(),
            outputs(Format::Interleaved).collect(),
            count,
            axes.iter().map(|axis| axis.len).collect(),
            strides.collect(),
            Signature { op, complex: complex.clone() },
            RELEASE,
            output.dtype.into(),
        );
    }
    Storage::from_tensors(format, [output])
}
