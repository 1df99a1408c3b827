#import "Store.h"

@protocol Source
- (Row *)read:(NSString *)key;
@end

@interface Store : Base <Source>
@property (nonatomic, strong) Pool *pool;
- (void)flush;
@end

static int helper(int count) { return twice(count); }

@implementation Store
// Reads one row.
- (Row *)read:(NSString *)key {
    Row *row = [self.pool get:key orDefault:nil];
    [row touch];
    for (Item *item in [self all]) { [item visit]; }
    [[[Cell alloc] init] close];
    helper(1);
    return [super read:key];
}
+ (instancetype)shared { return [self new]; }
@end
