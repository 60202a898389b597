// Stand-in for MPSGraph. Its methods are left out: clang types an unknown message as `id`, and
// code that reaches a graph is reported as a dead end whichever method it calls.
#pragma once
#include <MetalPerformanceShaders/MetalPerformanceShaders.h>

@interface MPSGraph : NSObject
@end

@interface MPSGraphTensor : NSObject
@property(readonly) MPSShape* shape;
@property(readonly) MPSDataType dataType;
@end

@interface MPSGraphTensorData : NSObject
@end

@interface MPSGraphExecutionDescriptor : NSObject
@end

@interface MPSGraphCompilationDescriptor : NSObject
@end
