// Marks what libhetero exports; everything else in it is hidden.

#ifndef HETERO_EXPORT_H
#define HETERO_EXPORT_H

#define HETERO_API __attribute__((visibility("default")))

#endif // HETERO_EXPORT_H
