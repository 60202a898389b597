// Stand-in for Metal: enough to parse MPS host code. Nothing is ever linked against it.
#pragma once
#include <Foundation/Foundation.h>

typedef struct MTLSize {
  NSUInteger width, height, depth;
} MTLSize;
typedef struct MTLSizeAndAlign {
  NSUInteger size, align;
} MTLSizeAndAlign;
MTLSize MTLSizeMake(NSUInteger width, NSUInteger height, NSUInteger depth);

// The values of these constants are never read.
typedef NSUInteger MTLResourceOptions, MTLResourceUsage, MTLStorageMode, MTLLanguageVersion,
    MTLMathMode, MTLMathFloatingPointFunctions, MTLDataType, MTLBarrierScope, MTLGPUFamily,
    MTLCommandBufferStatus, MTLDispatchType;
extern const NSUInteger MTLResourceStorageModeShared, MTLResourceStorageModePrivate,
    MTLResourceStorageModeManaged, MTLResourceCPUCacheModeDefaultCache,
    MTLResourceCPUCacheModeWriteCombined, MTLResourceHazardTrackingModeTracked,
    MTLResourceHazardTrackingModeUntracked, MTLResourceUsageRead, MTLResourceUsageWrite,
    MTLStorageModeShared, MTLStorageModePrivate, MTLCPUCacheModeDefaultCache,
    MTLHazardTrackingModeTracked, MTLHazardTrackingModeUntracked, MTLHeapTypePlacement,
    MTLHeapTypeAutomatic, MTLPurgeableStateEmpty, MTLPurgeableStateNonVolatile,
    MTLLanguageVersion2_3, MTLLanguageVersion2_4, MTLLanguageVersion3_0, MTLLanguageVersion3_1,
    MTLLanguageVersion3_2, MTLLanguageVersion4_0, MTLMathModeFast, MTLMathModeRelaxed,
    MTLMathModeSafe, MTLMathFloatingPointFunctionsFast, MTLMathFloatingPointFunctionsPrecise,
    MTLDataTypeBool, MTLDataTypeInt, MTLDataTypeUInt, MTLDataTypeFloat, MTLBarrierScopeBuffers,
    MTLGPUFamilyApple7, MTLGPUFamilyApple8, MTLGPUFamilyApple9, MTLGPUFamilyMetal3,
    MTLPipelineOptionNone, MTLGPUFamilyApple6, MTLGPUFamilyMac2, MTLDataTypeChar, MTLDataTypeUChar, MTLDataTypeShort,
    MTLDataTypeUShort, MTLDataTypeLong, MTLDataTypeULong, MTLDataTypeHalf, MTLDispatchTypeSerial,
    MTLDispatchTypeConcurrent, MTLStorageModeManaged, MTLBarrierScopeTextures,
    MTLResourceOptionCPUCacheModeDefault, MTLLanguageVersion2_0, MTLLanguageVersion2_1,
    MTLLanguageVersion2_2, MTLCommandBufferStatusCompleted, MTLCommandBufferStatusError;

@protocol MTLDevice, MTLCommandBuffer, MTLSharedEvent, MTLEvent, MTLFence, MTLTexture;
typedef void (^MTLCommandBufferHandler)(id<MTLCommandBuffer>);
typedef void (^MTLSharedEventNotificationBlock)(id<MTLSharedEvent>, uint64_t);

@interface MTLCompileOptions : NSObject
@property BOOL fastMathEnabled;
@property MTLLanguageVersion languageVersion;
@property MTLMathMode mathMode;
@property MTLMathFloatingPointFunctions mathFloatingPointFunctions;
@property(assign) NSDictionary* preprocessorMacros;
@end

@interface MTLFunctionConstantValues : NSObject
- (void)setConstantValue:(const void*)value type:(MTLDataType)type atIndex:(NSUInteger)index;
- (void)setConstantValue:(const void*)value type:(MTLDataType)type withName:(NSString*)name;
@end

@interface MTLHeapDescriptor : NSObject
@property NSUInteger size, storageMode, cpuCacheMode, hazardTrackingMode, resourceOptions, type;
@end

@interface MTLComputePipelineDescriptor : NSObject
@property(assign) id computeFunction;
@property NSUInteger maxTotalThreadsPerThreadgroup;
@property BOOL threadGroupSizeIsMultipleOfThreadExecutionWidth;
@end

MIGRATE_CLASS(MTLSharedEventListener)
MIGRATE_CLASS(MTLTextureDescriptor)
MIGRATE_CLASS(MTLCaptureManager)
MIGRATE_CLASS(MTLCaptureDescriptor)

@protocol MTLSharedEvent <NSObject>
@property uint64_t signaledValue;
@end

@protocol MTLResource <NSObject>
@property(assign) NSString* label;
@property(readonly) id<MTLDevice> device;
@property(readonly) MTLStorageMode storageMode;
@end

@protocol MTLBuffer <MTLResource>
@property(readonly) NSUInteger length;
@property(readonly) uint64_t gpuAddress;
- (void*)contents;
- (void)didModifyRange:(NSRange)range;
@end

@protocol MTLHeap <MTLResource>
@property(readonly) NSUInteger size;
- (NSUInteger)setPurgeableState:(NSUInteger)state;
- (NSUInteger)maxAvailableSizeWithAlignment:(NSUInteger)alignment;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(MTLResourceOptions)options;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length
                             options:(MTLResourceOptions)options
                              offset:(NSUInteger)offset;
@end

@protocol MTLFunction <NSObject>
@property(assign) NSString* label;
@property(readonly) id<MTLDevice> device;
@property(readonly) NSString* name;
@end

@protocol MTLLibrary <NSObject>
@property(assign) NSString* label;
@property(readonly) id<MTLDevice> device;
@property(readonly) NSArray<NSString*>* functionNames;
- (id<MTLFunction>)newFunctionWithName:(NSString*)name;
- (id<MTLFunction>)newFunctionWithName:(NSString*)name
                        constantValues:(MTLFunctionConstantValues*)values
                                 error:(NSError**)error;
@end

@protocol MTLComputePipelineState <NSObject>
@property(readonly) id<MTLDevice> device;
@property(readonly) NSUInteger maxTotalThreadsPerThreadgroup;
@property(readonly) NSUInteger threadExecutionWidth;
@property(readonly) NSUInteger staticThreadgroupMemoryLength;
@end

@protocol MTLCommandEncoder <NSObject>
@property(readonly) id<MTLDevice> device;
@property(assign) NSString* label;
- (void)endEncoding;
- (void)pushDebugGroup:(NSString*)name;
- (void)popDebugGroup;
@end

@protocol MTLArgumentEncoder <NSObject>
- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index;
@end

@protocol MTLComputeCommandEncoder <MTLCommandEncoder>
- (void)setComputePipelineState:(id<MTLComputePipelineState>)state;
- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index;
- (void)setBufferOffset:(NSUInteger)offset atIndex:(NSUInteger)index;
- (void)setBuffers:(const id<MTLBuffer>[])buffers
           offsets:(const NSUInteger[])offsets
         withRange:(NSRange)range;
- (void)setBytes:(const void*)bytes length:(NSUInteger)length atIndex:(NSUInteger)index;
- (void)setThreadgroupMemoryLength:(NSUInteger)length atIndex:(NSUInteger)index;
- (void)useResource:(id<MTLResource>)resource usage:(MTLResourceUsage)usage;
- (void)memoryBarrierWithScope:(MTLBarrierScope)scope;
- (void)dispatchThreads:(MTLSize)threads threadsPerThreadgroup:(MTLSize)group;
- (void)dispatchThreadgroups:(MTLSize)groups threadsPerThreadgroup:(MTLSize)group;
- (void)dispatchThreadgroupsWithIndirectBuffer:(id<MTLBuffer>)buffer
                          indirectBufferOffset:(NSUInteger)offset
                         threadsPerThreadgroup:(MTLSize)group;
@end

@protocol MTLBlitCommandEncoder <MTLCommandEncoder>
- (void)synchronizeResource:(id<MTLResource>)resource;
- (void)fillBuffer:(id<MTLBuffer>)buffer range:(NSRange)range value:(uint8_t)value;
- (void)copyFromBuffer:(id<MTLBuffer>)source
          sourceOffset:(NSUInteger)sourceOffset
              toBuffer:(id<MTLBuffer>)target
     destinationOffset:(NSUInteger)targetOffset
                  size:(NSUInteger)size;
@end

@protocol MTLCommandBuffer <NSObject>
@property(readonly) id<MTLDevice> device;
@property(readonly) MTLCommandBufferStatus status;
@property(readonly) NSError* error;
- (id<MTLComputeCommandEncoder>)computeCommandEncoder;
- (id<MTLComputeCommandEncoder>)computeCommandEncoderWithDispatchType:(MTLDispatchType)type;
- (id<MTLBlitCommandEncoder>)blitCommandEncoder;
@property(assign) NSString* label;
@property(readonly) double GPUStartTime, GPUEndTime;
- (void)waitUntilScheduled;
- (void)addCompletedHandler:(MTLCommandBufferHandler)handler;
- (void)commit;
- (void)waitUntilCompleted;
@end

@protocol MTLCommandQueue <NSObject>
@property(readonly) id<MTLDevice> device;
- (id<MTLCommandBuffer>)commandBuffer;
@end

@protocol MTLDevice <NSObject>
@property(readonly) NSString* name;
@property(readonly) MTLSize maxThreadsPerThreadgroup;
@property(readonly) NSUInteger maxBufferLength, maxThreadgroupMemoryLength, currentAllocatedSize;
@property(readonly) uint64_t recommendedMaxWorkingSetSize;
@property(readonly) BOOL hasUnifiedMemory;
- (BOOL)supportsFamily:(MTLGPUFamily)family;
- (id<MTLCommandQueue>)newCommandQueue;
- (id<MTLHeap>)newHeapWithDescriptor:(MTLHeapDescriptor*)descriptor;
- (MTLSizeAndAlign)heapBufferSizeAndAlignWithLength:(NSUInteger)length
                                            options:(MTLResourceOptions)options;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(MTLResourceOptions)options;
- (id<MTLBuffer>)newBufferWithBytes:(const void*)bytes
                             length:(NSUInteger)length
                            options:(MTLResourceOptions)options;
- (id<MTLBuffer>)newBufferWithBytesNoCopy:(void*)bytes
                                   length:(NSUInteger)length
                                  options:(MTLResourceOptions)options
                              deallocator:(void (^)(void*, NSUInteger))deallocator;
- (id<MTLLibrary>)newDefaultLibrary;
- (id<MTLLibrary>)newLibraryWithSource:(NSString*)source
                               options:(MTLCompileOptions*)options
                                 error:(NSError**)error;
- (id<MTLLibrary>)newLibraryWithFile:(NSString*)path error:(NSError**)error;
- (id<MTLLibrary>)newLibraryWithURL:(NSURL*)url error:(NSError**)error;
- (id<MTLLibrary>)newLibraryWithData:(dispatch_data_t)data error:(NSError**)error;
- (id<MTLComputePipelineState>)newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                                             error:(NSError**)error;
- (id<MTLComputePipelineState>)newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                                           options:(NSUInteger)options
                                                        reflection:(id*)reflection
                                                             error:(NSError**)error;
@end

extern "C" id<MTLDevice> MTLCreateSystemDefaultDevice(void);
extern "C" NSArray<id<MTLDevice>>* MTLCopyAllDevices(void);
