// Stand-in for Metal Performance Shaders: the names that torch's headers mention.
#pragma once
#include <Metal/Metal.h>

enum MPSDataType : uint32_t {
  MPSDataTypeInvalid,
  MPSDataTypeFloat32,
  MPSDataTypeFloat16,
  MPSDataTypeBFloat16,
  MPSDataTypeInt8,
  MPSDataTypeInt16,
  MPSDataTypeInt32,
  MPSDataTypeInt64,
  MPSDataTypeUInt8,
  MPSDataTypeBool,
};
typedef NSArray<NSNumber*> MPSShape;

@interface MPSCommandBuffer : NSObject <MTLCommandBuffer>
@end

@interface MPSKernel : NSObject
@end

@interface MPSNDArray : NSObject
@end

@interface MPSMatrixDescriptor : NSObject
@end

@interface MPSMatrix : NSObject
@end

@interface MPSMatrixMultiplication : MPSKernel
@end
