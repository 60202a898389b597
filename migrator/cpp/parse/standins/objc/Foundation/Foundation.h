// Stand-in for Foundation: enough to parse MPS host code. Nothing is ever linked against it.
#pragma once
#include <dispatch/dispatch.h>
#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef long NSInteger;
typedef unsigned long NSUInteger;
typedef bool BOOL;
typedef NSUInteger NSStringEncoding;
typedef struct _NSRange {
  NSUInteger location, length;
} NSRange;
enum : NSStringEncoding { NSASCIIStringEncoding = 1, NSUTF8StringEncoding = 4 };

#define YES true
#define NO false
#define nil nullptr
#define NSUIntegerMax (~0ul)
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#ifndef API_AVAILABLE
#define API_AVAILABLE(...)
#endif

@class NSString, NSURL;

@protocol NSCopying
@end

@protocol NSObject
- (instancetype)retain;
- (oneway void)release;
- (instancetype)autorelease;
- (NSUInteger)retainCount;
- (BOOL)respondsToSelector:(SEL)selector;
@property(readonly) NSString* description;
@end

__attribute__((objc_root_class))
@interface NSObject <NSObject, NSCopying>
+ (Class)class;
+ (instancetype)alloc;
+ (instancetype)new;
- (instancetype)init;
- (id)copy;
@end

@interface NSNumber : NSObject
+ (NSNumber*)numberWithBool:(BOOL)value;
+ (NSNumber*)numberWithUnsignedInteger:(NSUInteger)value;
+ (NSNumber*)numberWithInt:(int)value;
+ (NSNumber*)numberWithUnsignedInt:(unsigned)value;
+ (NSNumber*)numberWithLong:(long)value;
+ (NSNumber*)numberWithUnsignedLong:(unsigned long)value;
+ (NSNumber*)numberWithLongLong:(long long)value;
+ (NSNumber*)numberWithUnsignedLongLong:(unsigned long long)value;
+ (NSNumber*)numberWithInteger:(NSInteger)value;
+ (NSNumber*)numberWithFloat:(float)value;
+ (NSNumber*)numberWithDouble:(double)value;
@property(readonly) int intValue;
@property(readonly) NSInteger integerValue;
@end

@interface NSArray<__covariant Item> : NSObject
+ (instancetype)arrayWithObjects:(const Item[])items count:(NSUInteger)count;
- (NSString*)componentsJoinedByString:(NSString*)separator;
- (Item)objectAtIndex:(NSUInteger)index;
- (Item)objectAtIndexedSubscript:(NSUInteger)index;
@property(readonly) NSUInteger count;
@end

@interface NSMutableArray<Item> : NSArray<Item>
+ (instancetype)array;
+ (instancetype)arrayWithCapacity:(NSUInteger)count;
- (void)addObject:(Item)item;
- (void)setObject:(Item)item atIndexedSubscript:(NSUInteger)index;
@end

@interface NSDictionary<__covariant Key, __covariant Item> : NSObject
+ (instancetype)dictionary;
+ (instancetype)dictionaryWithObjects:(const Item[])items
                              forKeys:(const id[])keys
                                count:(NSUInteger)count;
- (Item)objectForKey:(Key)key;
- (Item)objectForKeyedSubscript:(Key)key;
@property(readonly) NSUInteger count;
@end

@interface NSMutableDictionary<Key, Item> : NSDictionary<Key, Item>
- (void)setObject:(Item)item forKey:(Key)key;
- (void)setObject:(Item)item forKeyedSubscript:(Key)key;
@end

@interface NSError : NSObject
@property(readonly) NSString *localizedFailureReason, *debugDescription;
@property(readonly) NSInteger code;
@property(readonly) NSString* domain;
@property(readonly) NSString* localizedDescription;
@property(readonly) NSDictionary* userInfo;
@end

@interface NSString : NSObject
+ (instancetype)stringWithUTF8String:(const char*)text;
+ (instancetype)stringWithCString:(const char*)text encoding:(NSStringEncoding)encoding;
+ (instancetype)stringWithFormat:(NSString*)format, ...;
+ (instancetype)stringWithContentsOfFile:(NSString*)path
                                encoding:(NSStringEncoding)encoding
                                   error:(NSError**)error;
- (instancetype)initWithUTF8String:(const char*)text;
- (NSString*)stringByAppendingString:(NSString*)other;
- (NSString*)stringByAppendingPathComponent:(NSString*)other;
- (BOOL)isEqualToString:(NSString*)other;
- (NSString*)stringByAppendingFormat:(NSString*)format, ...;
- (NSString*)stringByAppendingPathExtension:(NSString*)extension;
- (NSString*)stringByReplacingOccurrencesOfString:(NSString*)old withString:(NSString*)other;
- (instancetype)initWithFormat:(NSString*)format, ...;
- (instancetype)initWithBytes:(const void*)bytes
                       length:(NSUInteger)length
                     encoding:(NSStringEncoding)encoding;
- (instancetype)initWithContentsOfFile:(NSString*)path
                              encoding:(NSStringEncoding)encoding
                                 error:(NSError**)error;
+ (instancetype)stringWithContentsOfURL:(NSURL*)url
                               encoding:(NSStringEncoding)encoding
                                  error:(NSError**)error;
+ (instancetype)string;
+ (instancetype)stringWithCString:(const char*)text;
+ (instancetype)stringWithString:(NSString*)other;
+ (NSStringEncoding)defaultCStringEncoding;
- (const char*)cStringUsingEncoding:(NSStringEncoding)encoding;
- (BOOL)hasPrefix:(NSString*)other;
- (BOOL)hasSuffix:(NSString*)other;
- (BOOL)containsString:(NSString*)other;
@property(readonly) NSString* lastPathComponent;
@property(readonly) NSString* stringByDeletingLastPathComponent;
@property(readonly) const char* UTF8String;
@property(readonly) NSUInteger length;
@end

@interface NSURL : NSObject
+ (NSURL*)fileURLWithPath:(NSString*)path;
+ (NSURL*)URLWithString:(NSString*)text;
- (NSURL*)URLByAppendingPathComponent:(NSString*)other;
@property(readonly) NSURL* URLByDeletingLastPathComponent;
@property(readonly) NSString* path;
@end

@interface NSBundle : NSObject
+ (NSBundle*)mainBundle;
+ (NSBundle*)bundleForClass:(Class)member;
+ (NSBundle*)bundleWithPath:(NSString*)path;
@property(readonly) NSString *bundlePath, *resourcePath;
- (NSURL*)URLForResource:(NSString*)name withExtension:(NSString*)extension;
- (NSString*)pathForResource:(NSString*)name ofType:(NSString*)extension;
@end

@interface NSFileManager : NSObject
+ (NSFileManager*)defaultManager;
- (BOOL)fileExistsAtPath:(NSString*)path;
@property(readonly) NSString* currentDirectoryPath;
@end

// Named only, so that code which uses them gets a finding and not a parse error.
#define MIGRATE_CLASS(name) @interface name : NSObject @end
MIGRATE_CLASS(NSAutoreleasePool)
MIGRATE_CLASS(NSData)
MIGRATE_CLASS(NSDate)
MIGRATE_CLASS(NSLock)
MIGRATE_CLASS(NSProcessInfo)
MIGRATE_CLASS(NSValue)

@interface NSMutableString : NSString
- (void)appendString:(NSString*)other;
- (void)appendFormat:(NSString*)format, ...;
@end

@interface NSException : NSObject
@property(readonly) NSString* name;
@property(readonly) NSString* reason;
+ (void)raise:(NSString*)name format:(NSString*)format, ...;
@end

extern "C" void NSLog(NSString* format, ...);
NSRange NSMakeRange(NSUInteger location, NSUInteger length);
